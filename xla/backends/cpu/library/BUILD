load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:cpu_backend"])

py_library(
    name = "contraction",
    srcs = ["contraction.py"],
    deps = [
        ":dense_plan",
        "//xla/hlo:sizes",
        "//xla/kernels/records:dense",
    ],
)

py_library(
    name = "convolution",
    srcs = ["convolution.py"],
    deps = [
        ":contraction",
        ":dense_plan",
        ":window_segments",
        ":winograd",
        "//xla/backends/common/library:call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:dense",
    ],
)

py_test(
    name = "convolution_test",
    srcs = ["convolution_test.py"],
    deps = [
        ":convolution",
        ":dense_testing",
        "//xla/hlo:attributes",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "dense_plan",
    srcs = ["dense_plan.py"],
    deps = [
        "//xla/backends/common/library:call",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:dense",
        "//xla/kernels/records:packing",
        "//xla/machine:description",
    ],
)

py_library(
    name = "dense_testing",
    testonly = True,
    srcs = ["dense_testing.py"],
    data = ["//xla/kernels/dense:libtest_entry.so"],
    deps = [
        ":dense_plan",
        "//xla/backends/common/library:call",
        "//xla/backends/cpu:host",
        "//xla/hlo:attributes",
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
        ":contraction",
        ":dense_plan",
        "//xla/backends/common/library:call",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:dense",
    ],
)

py_test(
    name = "dot_test",
    srcs = ["dot_test.py"],
    deps = [
        ":dense_plan",
        ":dense_testing",
        ":dot",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "fft",
    srcs = ["fft.py"],
    visibility = [
        "//tools/layers:cpu_backend",
        "//xla/backends/gpu/library:__pkg__",  # For :on_host, the GPU's fallback to the host.
    ],
    deps = [
        "//xla/backends/common/library:call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/kernels/records:fft",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "window_segments",
    srcs = ["window_segments.py"],
    deps = ["//xla/hlo:attributes"],
)

py_library(
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        ":attention",
        ":convolution",
        ":dense_plan",
        ":dot",
        ":fft",
        ":sort",
        ":top_k",
        "//xla/backends/common/library:call",
        "//xla/backends/common/library:ffi",
        "//xla/backends/common/library:lapack",
        "//xla/backends/common/library:runtime_calls",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/attention:body",
        "//xla/passes/expand:core",
        "//xla/passes/fusion:dots",
        "//xla/passes/fusion:locality",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "sort",
    srcs = ["sort.py"],
    deps = [
        ":sort_blocks",
        "//xla/backends/common/library:call",
        "//xla/backends/common/library:comparators",
        "//xla/hlo:ir",
        "//xla/kernels/records:packing",
        "//xla/kernels/records:sort",
    ],
)

py_library(
    name = "sort_blocks",
    srcs = ["sort_blocks.py"],
    deps = [
        "//xla/hlo:sizes",
        "//xla/kernels/records:sort",
    ],
)

py_library(
    name = "top_k",
    srcs = ["top_k.py"],
    deps = [
        ":sort_blocks",
        "//xla/backends/common/library:call",
        "//xla/backends/common/library:sort_keys",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/kernels/records:packing",
        "//xla/kernels/records:sort",
    ],
)

py_test(
    name = "sort_test",
    srcs = ["sort_test.py"],
    deps = [
        ":sort",
        ":sort_testing",
        "//xla/hlo:element_type",
        "//xla/hlo/formats:parser",
    ],
)

py_library(
    name = "sort_testing",
    testonly = True,
    srcs = ["sort_testing.py"],
    data = ["//xla/kernels/sort:libtest_entry.so"],
    deps = [
        "//xla/backends/common:llvm_driver",
        "//xla/backends/common/library:call",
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
    name = "product_tiles",
    srcs = ["product_tiles.py"],
    deps = [
        ":dispatch",
        ":sliced",
        "//xla/backends/common/library:call",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:dense",
        "//xla/kernels/records:packing",
        "//xla/machine:description",
        "//xla/passes/fusion:locality",
    ],
)

py_library(
    name = "sliced",
    srcs = ["sliced.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:patterns",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "attention",
    srcs = ["attention.py"],
    deps = [
        ":attention_values",
        "//xla/backends/common/library:call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:attention",
        "//xla/kernels/records:packing",
        "//xla/machine:description",
        "//xla/passes/analysis:scalars",
        "//xla/passes/analysis:strides",
        "//xla/passes/attention:body",
        "//xla/passes/attention:region",
        "//xla/passes/attention:space",
        "//xla/passes/attention:sweeps",
        "//xla/passes/fusion:dots",
    ],
)

py_library(
    name = "attention_values",
    srcs = ["attention_values.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/kernels/records:attention",
        "//xla/passes/analysis:strides",
        "//xla/passes/attention:space",
    ],
)

py_library(
    name = "winograd",
    srcs = ["winograd.py"],
    deps = [
        ":dense_plan",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:dense",
    ],
)

py_test(
    name = "winograd_test",
    srcs = ["winograd_test.py"],
    deps = [
        ":convolution",
        ":dense_testing",
        ":winograd",
        "//xla/hlo:attributes",
        "//xla/interpreter:evaluator",
    ],
)
