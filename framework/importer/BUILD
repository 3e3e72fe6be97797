load("//tools:defs.bzl", "py_library", "py_proto_library")

package(default_visibility = ["//tools/layers:framework"])

py_proto_library(
    name = "graph_proto_py",
    srcs = ["graph.proto"],
)

py_proto_library(
    name = "saved_model_proto_py",
    srcs = ["saved_model.proto"],
    deps = [":graph_proto_py"],
)

py_library(
    name = "attr_protos",
    srcs = ["attr_protos.py"],
    deps = [
        ":graph_proto_py",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo/formats:wire",
    ],
)

py_library(
    name = "graph_reader",
    srcs = ["graph_reader.py"],
    deps = [
        ":attr_protos",
        ":graph_limits",
        ":graph_proto_py",
        ":legacy_arrays",
        ":lowered_loops",
        ":node_checks",
        ":outlining",
        "//framework:errors",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:limits",
        "//xla/hlo/formats:wire",
        "//xla/python:text_files",
    ],
)

py_library(
    name = "node_checks",
    srcs = ["node_checks.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "lowered_conditionals",
    srcs = ["lowered_conditionals.py"],
    deps = [
        ":outlining",
        "//framework/core:defs",
    ],
)

py_library(
    name = "lowered_loops",
    srcs = ["lowered_loops.py"],
    deps = [
        ":lowered_conditionals",
        ":outlining",
        "//framework/core:defs",
    ],
)

py_library(
    name = "outlining",
    srcs = ["outlining.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "graph_limits",
    srcs = ["graph_limits.py"],
    deps = [
        ":attr_protos",
        ":graph_proto_py",
        ":node_checks",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:limits",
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
