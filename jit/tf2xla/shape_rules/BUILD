load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:jit"])

py_library(
    name = "arrays",
    srcs = ["arrays.py"],
    deps = [
        "//framework/core:defs",
        "//jit/tf2xla:partial_shapes",
        "//jit/tf2xla/lowerings:slice_masks",
    ],
)

py_library(
    name = "networks",
    srcs = ["networks.py"],
    deps = [
        "//framework/core:defs",
        "//jit/tf2xla:partial_shapes",
        "//jit/tf2xla/lowerings:windows",
    ],
)

py_library(
    name = "numeric",
    srcs = ["numeric.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:partial_shapes",
        "//jit/tf2xla/lowerings:products",
    ],
)
