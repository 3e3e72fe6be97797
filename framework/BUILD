load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:framework"])

py_library(
    name = "defs",
    srcs = ["defs.py"],
)

py_library(
    name = "nest",
    srcs = ["nest.py"],
)

py_library(
    name = "op_defs",
    srcs = ["op_defs.py"],
    deps = [
        ":defs",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "operators",
    srcs = ["operators.py"],
    deps = [
        ":defs",
        ":dtypes",
    ],
)

py_library(
    name = "tensor_shape",
    srcs = ["tensor_shape.py"],
    deps = [":defs"],
)

py_library(
    name = "dtypes",
    srcs = ["dtypes.py"],
    deps = [
        ":defs",
        ":op_defs",
    ],
)

py_library(
    name = "graph",
    srcs = ["graph.py"],
    deps = [
        ":defs",
        ":dtypes",
        ":nest",
        ":op_defs",
        ":operators",
        ":static_values",
        ":tensor_shape",
    ],
)

py_library(
    name = "static_values",
    srcs = ["static_values.py"],
    deps = [
        ":defs",
        ":tensor_shape",
    ],
)
