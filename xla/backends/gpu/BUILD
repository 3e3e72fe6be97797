load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "program",
    srcs = ["program.py"],
)
