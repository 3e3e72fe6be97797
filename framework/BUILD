load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:framework"])

py_library(
    name = "init",
    srcs = ["__init__.py"],
    visibility = ["//tools/layers:facade"],
    deps = [
        "//framework/api:names",
        "//framework/api:run_metadata",
        "//framework/api:session",
        "//jit:auto_clustering",
        "//jit/reports:explain",
        "//jit/tf2xla:ops",
        "//profiler/internal:kernel_times",
    ],
)

py_library(
    name = "errors",
    srcs = ["errors.py"],
    deps = ["//framework/core:op_defs"],
)

py_library(
    name = "image",
    srcs = ["image.py"],
    deps = ["//framework/api:graph"],
)

py_library(
    name = "linalg",
    srcs = ["linalg.py"],
    deps = ["//framework/api:graph"],
)

py_library(
    name = "nn",
    srcs = ["nn.py"],
    deps = [
        "//framework/api:array_ops",
        "//framework/api:dtypes",
        "//framework/api:graph",
        "//framework/api:math_ops",
        "//framework/api:random_ops",
    ],
)

py_library(
    name = "ops",
    srcs = ["ops.py"],
    deps = [
        ":linalg",
        "//framework/api:array_ops",
        "//framework/api:control_flow",
        "//framework/api:math_ops",
    ],
)

py_library(
    name = "raw_ops",
    srcs = ["raw_ops.py"],
    deps = [
        "//framework/api:graph",
        "//framework/api:tensor_shape",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "train",
    srcs = ["train.py"],
    deps = [
        ":variables",
        "//framework/api:array_ops",
        "//framework/api:control_flow",
        "//framework/api:dtypes",
        "//framework/api:graph",
        "//framework/api:math_ops",
        "//framework/gradients:backprop",
        "//framework/gradients:differentiation",
    ],
)

py_library(
    name = "variables",
    srcs = ["variables.py"],
    deps = [
        "//framework/api:graph",
        "//framework/api:operators",
        "//framework/api:tensor_shape",
        "//framework/core:defs",
    ],
)
