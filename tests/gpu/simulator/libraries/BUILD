load("//tools:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tools/layers:top"],
)

cc_library(
    name = "libraries",
    srcs = [
        "cublas.cc",
        "cublas_lt.cc",
        "cudnn.cc",
        "cudnn_graph.cc",
        "cudnn_graph.h",
        "cufft.cc",
        "cusolver.cc",
        "library.cc",
        "library.h",
        "nccl.cc",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [
        "//tests/gpu/simulator:machine",
        "//tests/gpu/simulator:memory",
        "//xla/kernels/records:cudnn_cc",
        "//xla/pjrt/gpu/libraries:api",
    ],
)
