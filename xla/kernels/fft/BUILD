load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "fft",
    srcs = [
        "axis.cc",
        "fft.cc",
        "roots.h",
        "stockham.cc",
        "stockham.h",
    ],
    hdrs = ["axis.h"],
    # Unrolls the loops over lanes and radices.
    copts = ["-O3"],
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels:parallel_ranges",
        "//xla/kernels/records:fft_cc",
    ],
)

cc_test(
    name = "axis_test",
    deps = [
        ":fft",
        "//xla/kernels:test_context",
    ],
)
