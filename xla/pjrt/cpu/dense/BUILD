load("//tools:defs.bzl", "cc_library", "cc_shared_object")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "dense",
    srcs = [
        "avx2.cc",
        "avx512.cc",
        "copy.h",
        "cursor.h",
        "dense.cc",
        "inner_product.h",
        "instantiate.h",
        "outer_product.h",
        "portable.cc",
        "tile.h",
        "vector.h",
        "workspace.cc",
    ],
    hdrs = [
        "dense.h",
        "kernels.h",
        "plan.h",
        "workspace.h",
    ],
    copts = ["-ffp-contract=fast"],
    deps = ["//xla/pjrt/cpu:abi"],
)

cc_shared_object(
    name = "libtest_entry.so",
    testonly = True,
    srcs = ["test_entry.cc"],
    deps = [
        ":dense",
        "//xla/pjrt/cpu:test_context",
    ],
)
