load("//tools:defs.bzl", "cc_library", "cc_shared_object", "cc_test")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "dense",
    srcs = [
        "avx2.cc",
        "avx512.cc",
        "copy.h",
        "cursor.h",
        "dense.cc",
        "epilogue.h",
        "inner_product.h",
        "instantiate.h",
        "outer_product.h",
        "packing.h",
        "portable.cc",
        "stream_product.h",
        "tile.h",
        "vector.h",
        "weights.cc",
        "weights.h",
        "winograd.h",
        "words.h",
        "workspace.cc",
    ],
    hdrs = [
        "dense.h",
        "kernels.h",
        "workspace.h",
    ],
    copts = ["-ffp-contract=fast"],
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels:parallel_ranges",
        "//xla/kernels/records:dense_cc",
    ],
)

cc_test(
    name = "dense_test",
    deps = [
        ":dense",
        "//xla/kernels:abi",
        "//xla/kernels:test_context",
    ],
)

cc_shared_object(
    name = "libtest_entry.so",
    testonly = True,
    srcs = ["test_entry.cc"],
    deps = [
        ":dense",
        "//xla/kernels:float_mode",
        "//xla/kernels:test_context",
    ],
)
