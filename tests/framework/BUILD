load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

exports_files(["lowered_graphs.json.xz"])

py_test(
    name = "control_flow_test",
    srcs = ["control_flow_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "gradients_test",
    srcs = ["gradients_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "graph_building_test",
    srcs = ["graph_building_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "graph_ops_test",
    srcs = ["graph_ops_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_library(
    name = "graph_testing",
    srcs = ["graph_testing.py"],
    deps = ["//framework:init"],
)

py_test(
    name = "random_graphs_test",
    srcs = ["random_graphs_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "session_test",
    srcs = ["session_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "training_test",
    srcs = ["training_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "core_kernels_test",
    srcs = ["core_kernels_test.py"],
    deps = [
        ":graph_testing",
        "//framework:init",
    ],
)

py_test(
    name = "importer_test",
    srcs = ["importer_test.py"],
    data = ["//examples:dense_layer.pbtxt"],
    deps = [
        "//framework:init",
        "//framework/importer:graph_proto_py",
    ],
)

py_test(
    name = "graphs_manual_test",
    srcs = ["graphs_manual_test.py"],
    data = ["//docs:graphs.md"],
    deps = ["//framework:init"],
)

py_test(
    name = "lowered_graphs_test",
    srcs = ["lowered_graphs_test.py"],
    data = ["lowered_graphs.json.xz"],
    deps = [
        "//framework:init",
        "//framework/importer:graph_proto_py",
    ],
)

py_binary(
    name = "record_lowered_graphs",
    srcs = ["record_lowered_graphs.py"],
)

py_test(
    name = "edge_graphs_test",
    srcs = ["edge_graphs_test.py"],
    data = ["edge_graphs.json.xz"],
    deps = [
        "//framework:init",
        "//framework/importer:graph_proto_py",
    ],
)

py_test(
    name = "host_graphs_test",
    srcs = ["host_graphs_test.py"],
    data = ["host_graphs.json.xz"],
    deps = ["//framework:init"],
)

py_binary(
    name = "record_host_graphs",
    srcs = ["record_host_graphs.py"],
    deps = [":record_lowered_graphs"],
)

py_binary(
    name = "record_edge_graphs",
    srcs = ["record_edge_graphs.py"],
)

py_test(
    name = "host_ops_test",
    srcs = ["host_ops_test.py"],
    deps = [
        ":recordings",
        "//framework:init",
    ],
)

py_binary(
    name = "record_host_ops",
    srcs = ["record_host_ops.py"],
    deps = [":recordings"],
)

py_binary(
    name = "record_saved_models",
    srcs = ["record_saved_models.py"],
    deps = [":recordings"],
)

py_library(
    name = "recordings",
    srcs = ["recordings.py"],
    data = [
        "host_ops.json.xz",
        "saved_models.json.xz",
    ],
)

py_test(
    name = "saved_model_test",
    srcs = ["saved_model_test.py"],
    deps = [
        ":recordings",
        "//framework:init",
        "//framework/importer:graph_proto_py",
        "//framework/importer:saved_model_proto_py",
    ],
)
