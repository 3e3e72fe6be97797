load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "call",
    srcs = ["call.py"],
    deps = ["//xla/hlo:ir"],
)

py_library(
    name = "contraction",
    srcs = ["contraction.py"],
    deps = [":dense_plan"],
)

py_library(
    name = "convolution",
    srcs = ["convolution.py"],
    deps = [
        ":call",
        ":contraction",
        ":dense_plan",
        ":window_segments",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "convolution_test",
    srcs = ["convolution_test.py"],
    deps = [
        ":convolution",
        ":dense_testing",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:op_table",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "dense_plan",
    srcs = ["dense_plan.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "dense_testing",
    testonly = True,
    srcs = ["dense_testing.py"],
    data = ["//xla/pjrt/cpu/dense:libtest_entry.so"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "dot",
    srcs = ["dot.py"],
    deps = [
        ":call",
        ":contraction",
        ":dense_plan",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "dot_test",
    srcs = ["dot_test.py"],
    deps = [
        ":dense_testing",
        ":dot",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "fft",
    srcs = ["fft.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "lapack",
    srcs = ["lapack.py"],
    deps = [
        ":call",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/pjrt/cpu/lapack:loader",
    ],
)

py_library(
    name = "window_segments",
    srcs = ["window_segments.py"],
    deps = ["//xla/hlo:attributes"],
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
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        ":call",
        ":convolution",
        ":dot",
        ":ffi",
        ":fft",
        ":lapack",
        ":runtime_calls",
        ":sort",
        ":top_k",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes/expand:core",
        "//xla/passes/fusion:locality",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "sort",
    srcs = ["sort.py"],
    deps = [
        ":call",
        ":comparators",
        ":sort_blocks",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "sort_blocks",
    srcs = ["sort_blocks.py"],
)

py_library(
    name = "sort_keys",
    srcs = ["sort_keys.py"],
    deps = ["//xla/hlo:element_type"],
)

py_library(
    name = "top_k",
    srcs = ["top_k.py"],
    deps = [
        ":call",
        ":sort_blocks",
        ":sort_keys",
        "//xla/hlo:ir",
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
        "//xla/passes:scalars",
        "//xla/passes/expand:collectives",
        "//xla/pjrt/cpu:custom_call_targets",
    ],
)

py_test(
    name = "sort_test",
    srcs = ["sort_test.py"],
    deps = [
        ":sort",
        ":sort_testing",
        "//xla/hlo:element_type",
        "//xla/hlo:parser",
    ],
)

py_library(
    name = "sort_testing",
    testonly = True,
    srcs = ["sort_testing.py"],
    data = ["//xla/pjrt/cpu/sort:libtest_entry.so"],
    deps = [
        ":call",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:jit",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:elementwise",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_test(
    name = "top_k_test",
    srcs = ["top_k_test.py"],
    deps = [
        ":sort_testing",
        ":top_k",
        "//xla/hlo:element_type",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "flat_calls",
    srcs = ["flat_calls.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/passes:dead_code",
        "//xla/passes:rewrite",
        "//xla/passes:terms",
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
        "//xla/hlo:ffi_attributes",
        "//xla/hlo:ir",
        "//xla/pjrt/ffi:_registry",
    ],
)
