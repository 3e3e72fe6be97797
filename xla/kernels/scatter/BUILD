load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "scatter",
    srcs = ["scatter.cc"],
    hdrs = ["scatter.h"],
    deps = ["//xla/kernels:abi"],
)

cc_test(
    name = "scatter_test",
    deps = [
        ":scatter",
        "//xla/kernels:test_context",
    ],
)
