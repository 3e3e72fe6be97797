load("//tools:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//tools/layers:jit"])

py_library(
    name = "array_cases",
    srcs = ["array_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)

py_library(
    name = "case",
    srcs = ["case.py"],
    data = ["tensorflow_outputs.json.xz"],
    deps = [
        ":functions",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "cases",
    srcs = ["cases.py"],
    deps = [
        ":array_cases",
        ":edge_cases",
        ":math_cases",
        ":network_cases",
        ":numeric_cases",
        ":state_cases",
    ],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:ops",
    ],
)

py_library(
    name = "math_cases",
    srcs = ["math_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)

py_library(
    name = "network_cases",
    srcs = ["network_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)

py_binary(
    name = "record",
    srcs = ["record.py"],
    deps = [
        ":case",
        ":cases",
        ":functions",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "state_cases",
    srcs = ["state_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)

py_library(
    name = "numeric_cases",
    srcs = ["numeric_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)

py_library(
    name = "static_shapes",
    srcs = ["static_shapes.py"],
    deps = [
        ":case",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "edge_cases",
    srcs = ["edge_cases.py"],
    deps = [
        ":case",
        "//framework/core:defs",
    ],
)
