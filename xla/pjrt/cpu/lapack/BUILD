load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "lapack",
    srcs = [
        "batch.h",
        "householder.cc",
        "matrix.h",
        "routines.cc",
        "routines.h",
        "spectral.cc",
        "triangular.cc",
    ],
    deps = [
        "//xla/pjrt/cpu:abi",
        "//xla/pjrt/cpu:parallel_ranges",
    ],
)
