load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "comparison",
    srcs = ["comparison.py"],
    deps = ["//xla/hlo:element_type"],
)

py_library(
    name = "engines",
    srcs = ["engines.py"],
    deps = ["//xla/python:xla_client"],
)

py_test(
    name = "pitfalls_test",
    srcs = ["pitfalls_test.py"],
    deps = [
        ":engines",
        "//tests/ops:harness",
        "//tests/ops:reduction_cases",
        "//tests/ops:samples",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "wheel_test",
    srcs = ["wheel_test.py"],
    data = ["//:wheel"],
)
