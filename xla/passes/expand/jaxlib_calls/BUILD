load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "cholesky_update",
    srcs = ["cholesky_update.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:term",
        "//xla/passes/expand:items",
    ],
)

py_library(
    name = "cusolver",
    srcs = ["cusolver.py"],
    deps = [
        ":cholesky_update",
        ":lapack",
        ":matrices",
        ":pivots",
        ":routine",
        ":tridiagonal",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/passes/expand:dot_variants",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":routine",
        "//xla/client/special:functions",
        "//xla/client/special:precise_gamma",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:term",
        "//xla/passes/expand:random_numbers",
    ],
)

py_library(
    name = "lapack",
    srcs = ["lapack.py"],
    deps = [
        ":matrices",
        ":reflectors",
        ":routine",
        ":tridiagonal",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/passes/expand:items",
    ],
)

py_library(
    name = "matrices",
    srcs = ["matrices.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "pivots",
    srcs = ["pivots.py"],
    deps = [
        ":matrices",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/passes/expand:items",
    ],
)

py_library(
    name = "reflectors",
    srcs = ["reflectors.py"],
    deps = [
        ":matrices",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/passes/expand:items",
    ],
)

py_library(
    name = "routine",
    srcs = ["routine.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo/formats:ffi_attributes",
    ],
)

py_library(
    name = "sparse",
    srcs = ["sparse.py"],
    deps = [
        ":matrices",
        ":routine",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/passes/expand:items",
        "//xla/passes/expand:scans",
    ],
)

py_library(
    name = "table",
    srcs = ["table.py"],
    deps = [
        ":cusolver",
        ":elementwise",
        ":lapack",
        ":routine",
        ":sparse",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "tridiagonal",
    srcs = ["tridiagonal.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/passes/expand:items",
    ],
)
