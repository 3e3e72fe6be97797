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
        ":model_paths",
        ":node_checks",
        ":outlining",
        ":reachability",
        ":ref_variables",
        ":unsupported",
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

py_library(
    name = "checkpoints",
    srcs = ["checkpoints.py"],
    deps = [
        ":attr_protos",
        ":saved_model_proto_py",
        ":sorted_table",
        ":stored_files",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo/formats:wire",
    ],
)

py_library(
    name = "freezing",
    srcs = ["freezing.py"],
    deps = [
        ":node_checks",
        ":outlining",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "inlining",
    srcs = ["inlining.py"],
    deps = [
        ":outlining",
        "//framework/core:defs",
    ],
)

py_library(
    name = "model_paths",
    srcs = ["model_paths.py"],
    deps = ["//framework:errors"],
)

py_library(
    name = "ref_variables",
    srcs = ["ref_variables.py"],
    deps = [
        ":graph_proto_py",
        ":outlining",
        ":reachability",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "restoring",
    srcs = ["restoring.py"],
    deps = [
        ":checkpoints",
        ":freezing",
        ":inlining",
        ":outlining",
        ":saved_model_proto_py",
        ":stored_files",
        "//framework/core:defs",
    ],
)

py_library(
    name = "saved_model_reader",
    srcs = ["saved_model_reader.py"],
    deps = [
        ":freezing",
        ":graph_reader",
        ":inlining",
        ":model_paths",
        ":node_checks",
        ":outlining",
        ":restoring",
        ":saved_model_proto_py",
        ":signatures",
        ":stored_files",
        "//framework/core:defs",
        "//xla/python:text_files",
    ],
)

py_library(
    name = "signatures",
    srcs = ["signatures.py"],
    deps = [
        ":attr_protos",
        ":saved_model_proto_py",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "single_signature",
    srcs = ["single_signature.py"],
    deps = [
        ":outlining",
        ":saved_model_reader",
        ":signatures",
        "//framework/core:defs",
    ],
)

py_library(
    name = "sorted_table",
    srcs = ["sorted_table.py"],
    deps = ["//xla/hlo/formats:wire"],
)

py_library(
    name = "stored_files",
    srcs = ["stored_files.py"],
    deps = [
        "//framework:errors",
        "//xla/hlo:limits",
    ],
)

py_library(
    name = "unsupported",
    srcs = ["unsupported.py"],
    deps = [
        ":graph_proto_py",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)
