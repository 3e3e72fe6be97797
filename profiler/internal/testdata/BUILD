load("//tools:defs.bzl", "py_binary")

package(default_visibility = ["//tools/layers:profiler"])

exports_files(
    ["graphs.json.xz"],
    visibility = ["//profiler/internal:__pkg__"],
)

py_binary(
    name = "store_graphs",
    srcs = ["store_graphs.py"],
    deps = ["//framework/importer:graph_proto_py"],
)
