load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "client_test",
    srcs = ["client_test.py"],
    tags = ["no-sandbox"],  # launch.py says why.
    deps = [
        ":launch",
        "//tests/runtime:support",
        "//xla/python:distributed",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "failures_test",
    srcs = ["failures_test.py"],
    tags = ["no-sandbox"],  # launch.py says why.
    deps = [
        ":launch",
        "//tests/runtime:support",
        "//xla/python:distributed",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "launch",
    srcs = ["launch.py"],
)

py_test(
    name = "manual_test",
    srcs = ["manual_test.py"],
    data = [
        "//:entry_points",
        "//docs:distributed.md",
    ],
    tags = ["no-sandbox"],  # launch.py says why.
    deps = [
        ":launch",
        "//xla/python:xla_client",  # keep
    ],
)
