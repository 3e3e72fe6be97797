load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "attention",
    srcs = [
        "attention.cc",
        "avx2.cc",
        "avx512.cc",
        "blocks.h",
        "elementwise.h",
        "kernels.h",
        "key_operands.h",
        "lanes.h",
        "pairs.h",
        "portable.cc",
        "ranges.h",
        "softmax.h",
        "sweep.h",
        "tiles.h",
    ],
    copts = ["-ffp-contract=fast"],
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels:parallel_ranges",
        "//xla/kernels/dense",
        "//xla/kernels/records:attention_cc",
    ],
)
