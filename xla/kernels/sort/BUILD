load("//tools:defs.bzl", "cc_library", "cc_shared_object")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "kernels",
    srcs = [
        "avx2.cc",
        "avx512.cc",
        "filter.h",
        "instantiate.h",
        "kernels.cc",
        "network.h",
        "quicksort.h",
        "ranks.h",
        "vector.h",
    ],
    hdrs = ["kernels.h"],
    copts = ["-O3"],  # For the loop vectoriser.
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels/records:sort_cc",
    ],
)

cc_library(
    name = "sort",
    srcs = [
        "blocks.h",
        "key_sort.cc",
        "key_sort.h",
        "merge_sort.h",
        "sort.cc",
        "team.h",
        "top_k.cc",
    ],
    hdrs = ["sort.h"],
    deps = [
        ":kernels",
        "//xla/kernels:abi",
        "//xla/kernels:float_mode",
    ],
)

cc_shared_object(
    name = "libtest_entry.so",
    testonly = True,
    srcs = ["test_entry.cc"],
    deps = [
        ":sort",
        "//xla/kernels:float_mode",
        "//xla/kernels:test_context",
    ],
)
