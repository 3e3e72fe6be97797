load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:framework"])

py_library(
    name = "defs",
    srcs = ["defs.py"],
)
