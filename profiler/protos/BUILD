load("//tools:defs.bzl", "py_proto_library")

package(default_visibility = ["//tools/layers:protos"])

py_proto_library(
    name = "xplane_proto_py",
    srcs = ["xplane.proto"],
)

py_proto_library(
    name = "profiler_service_proto_py",
    srcs = ["profiler_service.proto"],
)

py_proto_library(
    name = "raw_xplane_proto_py",
    srcs = ["raw_xplane.proto"],
)
