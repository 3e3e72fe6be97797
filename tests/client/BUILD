load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "array_ops_test",
    srcs = ["array_ops_test.py"],
    deps = [
        ":harness",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "elementwise_test",
    srcs = ["elementwise_test.py"],
    deps = [
        ":harness",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "harness",
    srcs = ["harness.py"],
    deps = ["//xla/python:xla_client"],
)

py_test(
    name = "linear_test",
    srcs = ["linear_test.py"],
    deps = [
        ":harness",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "special_test",
    srcs = ["special_test.py"],
    deps = [
        ":harness",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "structure_test",
    srcs = ["structure_test.py"],
    deps = [
        ":harness",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "tutorial_test",
    srcs = ["tutorial_test.py"],
    data = ["//docs:builder.md"],
    deps = ["//xla/python:xla_client"],
)
