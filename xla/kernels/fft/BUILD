load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "fft",
    srcs = [
        "avx2.cc",
        "avx512.cc",
        "axis.cc",
        "blocks.h",
        "fft.cc",
        "kernels.cc",
        "lanes.h",
        "lines.h",
        "passes.h",
        "plan.cc",
        "roots.h",
    ],
    hdrs = [
        "axis.h",
        "kernels.h",
        "plan.h",
    ],
    copts = [
        "-O3",  # Unrolls the loops over lanes and radices.
        "-fno-gnu-unique",  # A C library cannot hide such symbols.
    ],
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
