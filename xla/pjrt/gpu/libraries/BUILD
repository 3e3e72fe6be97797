load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:gpu_runtime"])

exports_files(["api.h"])

cc_library(
    name = "api",
    hdrs = ["api.h"],
    deps = ["//xla/pjrt/gpu:driver_api"],
)

cc_library(
    name = "libraries",
    srcs = [
        "cublas.cc",
        "cublas_lt.cc",
        "cudnn.cc",
        "cufft.cc",
        "cusolver.cc",
        "loading.h",
        "nccl.cc",
    ],
    deps = [
        ":api",
        "//third_party:absl",
        "//xla/kernels/records:cudnn_cc",
        "//xla/pjrt/common:group",
        "//xla/pjrt/common:replica",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/gpu:card",
        "//xla/pjrt/gpu:client",
        "//xla/pjrt/gpu:driver",
        "//xla/pjrt/gpu:library_call",
        "//xla/service:array_shape",
    ],
)
