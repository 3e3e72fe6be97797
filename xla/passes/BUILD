load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "options",
    srcs = ["options.py"],
)

py_library(
    name = "rewrite",
    srcs = ["rewrite.py"],
)
