load("//tools:defs.bzl", "cc_library", "py_library", "pybind_extension")

package(default_visibility = ["//tools/layers:framework"])

# A program that links it must also be able to import //framework/core:defs and //framework:errors.
cc_library(
    name = "convert",
    srcs = [
        "arrays.cc",
        "convert.cc",
    ],
    hdrs = ["convert.h"],
    copts = ["-fvisibility=hidden"],
    deps = [
        "//framework/core:executor",
        "//framework/core:framework",
        "//third_party:absl",
        "//third_party:pybind11",
        "//xla/python:gil",
    ],
)

pybind_extension(
    name = "_host",
    srcs = [
        "_host.cc",
        "py_func_op.cc",
    ],
    deps = [
        ":convert",
        "//framework/core:executor",
        "//framework/core:simple_kernel",
        "//framework/core:standard_ops",
        "//xla/python:gil",
    ],
)

py_library(
    name = "text_kernels",
    srcs = ["text_kernels.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)
