load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "lanes",
    srcs = [
        "arithmetic.h",
        "avx2.cc",
        "avx512.cc",
        "band.h",
        "bidiagonal.h",
        "dispatch.cc",
        "eigh.h",
        "eliminations.h",
        "instantiate.h",
        "kernels.h",
        "matrices.h",
        "portable.cc",
        "reflections.h",
        "strip_cholesky.h",
        "strip_solve.h",
        "strips.h",
        "svd.h",
        "vector_solve.h",
    ],
    copts = [
        "-ffp-contract=off",
        "-fno-math-errno",
    ],
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels/dense",
        "//xla/kernels/lapack:batch",
    ],
)
