load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:jit"])

cc_library(
    name = "graph_cycles",
    srcs = ["graph_cycles.cc"],
    hdrs = ["graph_cycles.h"],
)

cc_test(
    name = "graph_cycles_test",
    deps = [":graph_cycles"],
)

# The sources of //jit:compilation_passes.
exports_files(
    glob(["*_pass.cc"]),
    visibility = ["//jit:__pkg__"],
)

cc_library(
    name = "analyses",
    srcs = [
        "compilability_check.cc",
        "const_analysis.cc",
        "deadness_analysis.cc",
        "resource_order.cc",
        "segment_counts.cc",
        "varying_dims.cc",
    ],
    hdrs = [
        "compilability_check.h",
        "const_analysis.h",
        "deadness_analysis.h",
        "resource_order.h",
        "segment_counts.h",
        "varying_dims.h",
    ],
    deps = [
        "//framework/core:executor",
        "//framework/core:framework",
        "//jit:common",
        "//jit:jit_state",
        "//jit:xla_activity_listener",
        "//jit:xla_cluster_util",
        "//jit/tf2xla:xla_compiler",
        "//third_party:absl",
    ],
)
