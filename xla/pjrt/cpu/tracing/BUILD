load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:cpu_runtime"])

cc_library(
    name = "sampler",
    srcs = ["sampler.cc"],
    hdrs = ["sampler.h"],
    linkopts = ["-lrt"],
    deps = [
        "//profiler/lib:clock",
        "//profiler/lib:traceme_recorder",
    ],
)

cc_library(
    name = "sparsity",
    srcs = ["sparsity.cc"],
    hdrs = ["sparsity.h"],
)

cc_library(
    name = "attribution",
    srcs = ["attribution.cc"],
    hdrs = [
        "attribution.h",
        "program_record.h",
    ],
    deps = [
        "//profiler/lib:clock",
        "//profiler/lib:xplane_writer",
        "//xla/service:probes",
    ],
)

cc_library(
    name = "run_trace",
    srcs = ["run_trace.cc"],
    hdrs = ["run_trace.h"],
    deps = [
        ":attribution",
        ":sampler",
        ":sparsity",
        "//profiler/lib:profiler_session",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/kernels:threads",
        "//xla/service:compiler",
    ],
)
