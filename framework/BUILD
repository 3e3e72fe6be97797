load("//tools:defs.bzl", "py_library", "py_proto_library", "py_test")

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
    srcs = [
        "elements.py",
        "graph.py",
    ],
    deps = [
        ":defs",
        ":dtypes",
        ":nest",
        ":op_defs",
        ":operators",
        ":static_values",
        ":tensor_shape",
        ":tracebacks",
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

py_proto_library(
    name = "graph_proto_py",
    srcs = ["graph.proto"],
)

py_library(
    name = "init",
    srcs = ["__init__.py"],
    deps = [
        ":api",
        ":run_metadata",
        ":session",
        "//jit:auto_clustering",
        "//jit:explain",
        "//jit/tf2xla:ops",
        "//profiler/internal:kernel_times",
    ],
)

py_library(
    name = "api",
    srcs = ["api.py"],
    deps = [
        ":differentiation",
        ":dtypes",
        ":errors",
        ":functions",
        ":graph",
        ":graph_import",
        ":image",
        ":importer",
        ":linalg",
        ":math_ops",
        ":nn",
        ":ops",
        ":random_ops",
        ":raw_ops",
        ":run_metadata",
        ":session",
        ":tensor_array",
        ":tensor_shape",
        ":train",
        ":variables",
    ],
)

py_library(
    name = "array_gradients",
    srcs = ["array_gradients.py"],
    deps = [
        ":array_ops",
        ":backprop",
        ":dtypes",
        ":graph",
        ":math_ops",
        ":variables",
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
    name = "attr_protos",
    srcs = ["attr_protos.py"],
    deps = [
        ":defs",
        ":graph_proto_py",
        ":op_defs",
    ],
)

py_library(
    name = "backprop",
    srcs = ["backprop.py"],
    deps = [
        ":array_ops",
        ":defs",
        ":dtypes",
        ":func_graph",
        ":graph",
        ":math_ops",
        ":tensor_array",
        ":variables",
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
    name = "differentiation",
    srcs = ["differentiation.py"],
    deps = [
        ":array_gradients",
        ":array_ops",
        ":backprop",
        ":function_gradients",
        ":graph",
        ":math_gradients",
        ":nn_gradients",
        ":sharding_gradients",
        ":variables",
    ],
)

py_library(
    name = "errors",
    srcs = ["errors.py"],
    deps = [":op_defs"],
)

py_library(
    name = "func_graph",
    srcs = ["func_graph.py"],
    deps = [
        ":defs",
        ":graph",
        ":graph_import",
        ":nest",
        ":tensor_array",
    ],
)

py_library(
    name = "function_gradients",
    srcs = ["function_gradients.py"],
    deps = [
        ":array_ops",
        ":backprop",
        ":control_flow",
        ":dtypes",
        ":func_graph",
        ":graph",
        ":math_ops",
        ":tensor_array",
        ":tensor_shape",
    ],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [
        ":array_ops",
        ":defs",
        ":dtypes",
        ":func_graph",
        ":graph",
        ":nest",
        ":session",
        ":tensor_array",
    ],
)

py_library(
    name = "graph_import",
    srcs = ["graph_import.py"],
    deps = [
        ":defs",
        ":graph",
    ],
)

py_library(
    name = "image",
    srcs = ["image.py"],
    deps = [":graph"],
)

py_library(
    name = "importer",
    srcs = ["importer.py"],
    deps = [
        ":attr_protos",
        ":defs",
        ":errors",
        ":graph_limits",
        ":graph_proto_py",
        ":legacy_arrays",
        ":lowered_loops",
        ":node_checks",
        ":op_defs",
        ":outlining",
        "//xla/hlo:limits",
    ],
)

py_library(
    name = "linalg",
    srcs = ["linalg.py"],
    deps = [":graph"],
)

py_library(
    name = "math_gradients",
    srcs = ["math_gradients.py"],
    deps = [
        ":array_ops",
        ":backprop",
        ":graph",
        ":linalg",
        ":math_ops",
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
    name = "nn",
    srcs = ["nn.py"],
    deps = [
        ":array_ops",
        ":dtypes",
        ":graph",
        ":math_ops",
        ":random_ops",
    ],
)

py_library(
    name = "nn_gradients",
    srcs = ["nn_gradients.py"],
    deps = [
        ":array_ops",
        ":backprop",
        ":graph",
        ":linalg",
        ":math_ops",
        ":nn",
    ],
)

py_library(
    name = "node_checks",
    srcs = ["node_checks.py"],
    deps = [
        ":defs",
        ":op_defs",
    ],
)

py_library(
    name = "ops",
    srcs = ["ops.py"],
    deps = [
        ":array_ops",
        ":control_flow",
        ":linalg",
        ":math_ops",
    ],
)

py_library(
    name = "py_funcs",
    srcs = ["py_funcs.py"],
    deps = [
        ":defs",
        ":dtypes",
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
    name = "raw_ops",
    srcs = ["raw_ops.py"],
    deps = [
        ":graph",
        ":op_defs",
        ":tensor_shape",
    ],
)

py_library(
    name = "session",
    srcs = ["session.py"],
    deps = [
        ":defs",
        ":errors",
        ":graph",
        ":nest",
        ":op_defs",
        ":run_metadata",
        "//framework/python:_host",
    ],
)

py_library(
    name = "tensor_array",
    srcs = ["tensor_array.py"],
    deps = [
        ":defs",
        ":dtypes",
        ":graph",
        ":tensor_shape",
    ],
)

py_library(
    name = "train",
    srcs = ["train.py"],
    deps = [
        ":array_ops",
        ":backprop",
        ":control_flow",
        ":differentiation",
        ":dtypes",
        ":graph",
        ":math_ops",
        ":variables",
    ],
)

py_library(
    name = "variables",
    srcs = ["variables.py"],
    deps = [
        ":defs",
        ":graph",
        ":operators",
        ":tensor_shape",
    ],
)

py_test(
    name = "op_defs_test",
    srcs = ["op_defs_test.py"],
    deps = [
        ":defs",
        ":op_defs",
    ],
)

py_library(
    name = "lowered_conditionals",
    srcs = ["lowered_conditionals.py"],
    deps = [
        ":defs",
        ":outlining",
    ],
)

py_library(
    name = "lowered_loops",
    srcs = ["lowered_loops.py"],
    deps = [
        ":defs",
        ":lowered_conditionals",
        ":outlining",
    ],
)

py_library(
    name = "outlining",
    srcs = ["outlining.py"],
    deps = [
        ":defs",
        ":op_defs",
    ],
)

py_library(
    name = "sharding_gradients",
    srcs = ["sharding_gradients.py"],
    deps = [
        ":backprop",
        ":graph",
    ],
)

py_library(
    name = "tracebacks",
    srcs = ["tracebacks.py"],
)

py_library(
    name = "graph_limits",
    srcs = ["graph_limits.py"],
    deps = [
        ":attr_protos",
        ":defs",
        ":graph_proto_py",
        ":node_checks",
        ":op_defs",
        "//xla/hlo:limits",
    ],
)

py_library(
    name = "run_metadata",
    srcs = ["run_metadata.py"],
    deps = [
        ":defs",
        ":static_values",
        "//framework/python:_host",
    ],
)

py_library(
    name = "legacy_arrays",
    srcs = ["legacy_arrays.py"],
    deps = [
        ":graph_proto_py",
        ":reachability",
    ],
)

py_library(
    name = "reachability",
    srcs = ["reachability.py"],
)
