load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "samples",
    srcs = ["samples.py"],
    data = [
        "dynamic.hlo",
        "every_op.hlo",
        "newest_ops.hlo",
        "symbolic.hlo",
    ],
)
