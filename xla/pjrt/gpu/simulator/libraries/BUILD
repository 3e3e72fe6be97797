load("//tools:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tools/layers:runtime"],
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
        "//xla/pjrt/gpu/libraries:api",
        "//xla/pjrt/gpu/simulator:machine",
        "//xla/pjrt/gpu/simulator:memory",
    ],
)
