load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:framework"])

py_library(
    name = "array_gradients",
    srcs = ["array_gradients.py"],
    deps = [
        ":backprop",
        "//framework:variables",
        "//framework/api:array_ops",
        "//framework/api:dtypes",
        "//framework/api:graph",
        "//framework/api:math_ops",
    ],
)

py_library(
    name = "backprop",
    srcs = ["backprop.py"],
    deps = [
        "//framework:variables",
        "//framework/api:array_ops",
        "//framework/api:dtypes",
        "//framework/api:func_graph",
        "//framework/api:graph",
        "//framework/api:math_ops",
        "//framework/api:tensor_array",
        "//framework/core:defs",
    ],
)

py_library(
    name = "differentiation",
    srcs = ["differentiation.py"],
    deps = [
        ":array_gradients",
        ":backprop",
        ":function_gradients",
        ":math_gradients",
        ":nn_gradients",
        ":sharding_gradients",
        "//framework:variables",
        "//framework/api:array_ops",
        "//framework/api:graph",
    ],
)

py_library(
    name = "function_gradients",
    srcs = ["function_gradients.py"],
    deps = [
        ":backprop",
        "//framework/api:array_ops",
        "//framework/api:control_flow",
        "//framework/api:dtypes",
        "//framework/api:func_graph",
        "//framework/api:graph",
        "//framework/api:math_ops",
        "//framework/api:tensor_array",
        "//framework/api:tensor_shape",
    ],
)

py_library(
    name = "math_gradients",
    srcs = ["math_gradients.py"],
    deps = [
        ":backprop",
        "//framework:linalg",
        "//framework/api:array_ops",
        "//framework/api:graph",
        "//framework/api:math_ops",
    ],
)

py_library(
    name = "nn_gradients",
    srcs = ["nn_gradients.py"],
    deps = [
        ":backprop",
        "//framework:linalg",
        "//framework:nn",
        "//framework/api:array_ops",
        "//framework/api:graph",
        "//framework/api:math_ops",
    ],
)

py_library(
    name = "sharding_gradients",
    srcs = ["sharding_gradients.py"],
    deps = [
        ":backprop",
        "//framework/api:graph",
    ],
)
