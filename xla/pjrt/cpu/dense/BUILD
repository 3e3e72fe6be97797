load("//tools:defs.bzl", "cc_library", "cc_shared_object", "cc_test")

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
        "pairs.h",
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

cc_test(
    name = "dense_test",
    deps = [
        ":dense",
        "//xla/pjrt/cpu:abi",
        "//xla/pjrt/cpu:test_context",
    ],
)

cc_shared_object(
    name = "libtest_entry.so",
    testonly = True,
    srcs = ["test_entry.cc"],
    deps = [
        ":dense",
        "//xla/pjrt/cpu:float_mode",
        "//xla/pjrt/cpu:test_context",
    ],
)
