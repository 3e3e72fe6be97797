load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "call",
    srcs = ["call.py"],
    deps = ["//xla/hlo:ir"],
)

py_library(
    name = "lapack",
    srcs = ["lapack.py"],
    deps = [
        ":call",
        ":lapack_families",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/kernels/lapack:loader",
        "//xla/kernels/records:lapack",
        "//xla/kernels/records:packing",
        "//xla/machine:description",
    ],
)

py_library(
    name = "runtime_calls",
    srcs = ["runtime_calls.py"],
    deps = [
        ":call",
        ":flat_calls",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:collectives",
        "//xla/kernels/records:host_calls",
        "//xla/kernels/records:packing",
        "//xla/passes/analysis:scalars",
        "//xla/pjrt/common:custom_call_targets",
    ],
)

py_library(
    name = "flat_calls",
    srcs = ["flat_calls.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/passes:rewrite",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "ffi",
    srcs = ["ffi.py"],
    deps = [
        ":call",
        ":flat_calls",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:ffi_attributes",
        "//xla/kernels/records:host_calls",
        "//xla/kernels/records:packing",
        "//xla/pjrt/ffi:_registry",
    ],
)

py_library(
    name = "lapack_families",
    srcs = ["lapack_families.py"],
    deps = [
        "//xla/hlo:sizes",
        "//xla/kernels/records:lapack",
        "//xla/machine/tuning:decompositions",
    ],
)

py_library(
    name = "comparators",
    srcs = ["comparators.py"],
    deps = [
        ":sort_keys",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "sort_keys",
    srcs = ["sort_keys.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/kernels/records:sort",
    ],
)
