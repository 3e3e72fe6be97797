load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:framework"])

py_library(
    name = "nest",
    srcs = ["nest.py"],
)

py_library(
    name = "operators",
    srcs = ["operators.py"],
    deps = [
        ":dtypes",
        "//framework/core:defs",
    ],
)

py_library(
    name = "tensor_shape",
    srcs = ["tensor_shape.py"],
    deps = ["//framework/core:defs"],
)

py_library(
    name = "dtypes",
    srcs = ["dtypes.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "graph",
    srcs = [
        "elements.py",
        "graph.py",
    ],
    deps = [
        ":dtypes",
        ":nest",
        ":operators",
        ":static_values",
        ":tensor_shape",
        ":tracebacks",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "static_values",
    srcs = ["static_values.py"],
    deps = [
        ":tensor_shape",
        "//framework/core:defs",
    ],
)

py_library(
    name = "names",
    srcs = ["names.py"],
    deps = [
        ":dtypes",
        ":functions",
        ":graph",
        ":graph_import",
        ":math_ops",
        ":random_ops",
        ":run_metadata",
        ":saved_model",
        ":session",
        ":tensor_array",
        ":tensor_shape",
        "//framework:errors",
        "//framework:image",
        "//framework:linalg",
        "//framework:nn",
        "//framework:ops",
        "//framework:raw_ops",
        "//framework:train",
        "//framework:variables",
        "//framework/gradients:differentiation",
        "//framework/importer:graph_reader",
    ],
)

py_library(
    name = "array_ops",
    srcs = ["array_ops.py"],
    deps = [
        ":dtypes",
        ":graph",
        ":tensor_shape",
    ],
)

py_library(
    name = "control_flow",
    srcs = ["control_flow.py"],
    deps = [
        ":dtypes",
        ":func_graph",
        ":graph",
        ":nest",
        ":operators",
        ":py_funcs",
        ":tensor_shape",
    ],
)

py_library(
    name = "func_graph",
    srcs = ["func_graph.py"],
    deps = [
        ":graph",
        ":graph_import",
        ":nest",
        ":tensor_array",
        "//framework/core:defs",
    ],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [
        ":array_ops",
        ":dtypes",
        ":func_graph",
        ":graph",
        ":nest",
        ":session",
        ":tensor_array",
        "//framework/core:defs",
    ],
)

py_library(
    name = "graph_import",
    srcs = ["graph_import.py"],
    deps = [
        ":graph",
        "//framework/core:defs",
    ],
)

py_library(
    name = "math_ops",
    srcs = ["math_ops.py"],
    deps = [
        ":dtypes",
        ":graph",
    ],
)

py_library(
    name = "py_funcs",
    srcs = ["py_funcs.py"],
    deps = [
        ":dtypes",
        "//framework/core:defs",
    ],
)

py_library(
    name = "random_ops",
    srcs = ["random_ops.py"],
    deps = [
        ":dtypes",
        ":graph",
        ":math_ops",
    ],
)

py_library(
    name = "session",
    srcs = ["session.py"],
    deps = [
        ":graph",
        ":nest",
        ":run_metadata",
        "//framework:errors",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//framework/python:_host",
        "//framework/python:text_kernels",  # keep: _host imports it.
    ],
)

py_library(
    name = "tensor_array",
    srcs = ["tensor_array.py"],
    deps = [
        ":dtypes",
        ":graph",
        ":tensor_shape",
        "//framework/core:defs",
    ],
)

py_library(
    name = "tracebacks",
    srcs = ["tracebacks.py"],
)

py_library(
    name = "run_metadata",
    srcs = ["run_metadata.py"],
    deps = [
        ":static_values",
        "//framework/core:defs",
        "//framework/python:_host",
    ],
)

py_library(
    name = "saved_model",
    srcs = ["saved_model.py"],
    deps = [
        ":session",
        "//framework/importer:saved_model_reader",
        "//framework/importer:signatures",
    ],
)
