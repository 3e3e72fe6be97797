load("//tools:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tools/layers:top"],
)

cc_library(
    name = "libraries",
    srcs = [
        "cublas.cc",
        "cudnn.cc",
        "cufft.cc",
        "cusolver.cc",
        "library.h",
        "nccl.cc",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [
        "//tests/gpu/simulator:machine",
        "//tests/gpu/simulator:memory",
        "//xla/pjrt/gpu/libraries:api",
    ],
)
