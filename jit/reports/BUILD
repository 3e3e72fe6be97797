load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:jit"])

py_library(
    name = "explain",
    srcs = ["explain.py"],
    deps = [
        ":picture",
        ":report",
        ":wording",
        "//framework/api:session",
    ],
)

py_library(
    name = "picture",
    srcs = ["picture.py"],
    deps = [
        ":report",
        ":wording",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = ["//jit:_jit"],
)

py_library(
    name = "wording",
    srcs = ["wording.py"],
    deps = [":report"],
)
