load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "calls_test",
    srcs = ["calls_test.py"],
    deps = [
        ":case",
        "//xla/backends/cpu:host",
        "//xla/c_library:library",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "case",
    srcs = ["case.py"],
    deps = [
        "//xla/c_library:library",
        "//xla/hlo:aligned",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "programs_test",
    srcs = ["programs_test.py"],
    deps = [
        ":case",
        "//xla/c_library:library",
        "//xla/c_library:linker",
    ],
)

py_test(
    name = "sizes_test",
    srcs = ["sizes_test.py"],
    deps = [":case"],
)
