load("//tools:defs.bzl", "cc_library", "cc_shared_object", "py_library")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "batch",
    srcs = ["tiles.cc"],
    hdrs = [
        "batch.h",
        "elements.h",
        "matrix.h",
        "tiles.h",
    ],
    deps = [
        "//xla/kernels:abi",
        "//xla/kernels:parallel_ranges",
        "//xla/kernels/records:lapack_cc",
    ],
)

cc_library(
    name = "small",
    srcs = ["small.cc"],
    deps = [":batch"],
)

_CALLERS_OF_LAPACK = [
    "blas.cc",
    "blas.h",
    "householder.cc",
    "routines.h",
    "spectral.cc",
    "symmetric_columns.h",
    "triangular.cc",
]

# For C libraries, which link the system's LAPACK and BLAS.
cc_library(
    name = "with_system_routines",
    srcs = _CALLERS_OF_LAPACK + ["system_routines.cc"],
    local_defines = ["HLOX_SYSTEM_LAPACK"],
    deps = [":batch"],
)

# Under a name of its own, so that no other library shares it, and no tool that looks for OpenBLAS
# gives it threads. The name is replaced in place, so it must keep its length.
genrule(
    name = "openblas",
    srcs = ["//third_party:openblas"],
    outs = ["libhlox_openblas_64_.so"],
    cmd = "LC_ALL=C sed 's/libscipy_openblas64_[.]so/libhlox_openblas_64_.so/' $< > $@",
    tags = ["in_place"],
)

genrule(
    name = "openblas_license",
    srcs = ["//third_party:openblas_license"],
    outs = ["OPENBLAS_LICENSE.txt"],
    cmd = "cp $< $@",
)

cc_shared_object(
    name = "libhlox_lapack.so",
    srcs = _CALLERS_OF_LAPACK + [
        "blas_exports.cc",
        "eigenvalue_merge.cc",
        "eigenvalue_merge.h",
        "libhlox_openblas_64_.so",
        "openblas_locks.cc",
        "routines.cc",
    ],
    data = [
        "OPENBLAS_LICENSE.txt",
        "libhlox_openblas_64_.so",
    ],
    linkopts = ["-Wl,-rpath,$$ORIGIN"],
    deps = [
        ":batch",
        "//xla/kernels:threads",
    ],
)

py_library(
    name = "loader",
    srcs = ["loader.py"],
    data = [":libhlox_lapack.so"],
)
