load("//tools:defs.bzl", "py_proto_library")

package(default_visibility = ["//tools/layers:protos"])

py_proto_library(
    name = "xla_data_proto_py",
    srcs = ["xla_data.proto"],
)

py_proto_library(
    name = "hlo_proto_py",
    srcs = ["hlo.proto"],
    deps = [":xla_data_proto_py"],
)
