load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:gpu_backend"])

py_library(
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        ":algorithms",
        ":call",
        ":decompositions",
        ":fourier",
        ":nccl",
        ":on_host",
        ":runtime_calls",
        ":solvers",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/passes/expand:collectives",
        "//xla/passes/simplify:dead_code",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_library(
    name = "call",
    srcs = ["call.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "decompositions",
    srcs = ["decompositions.py"],
    deps = [
        ":call",
        ":eliminations",
        ":jacobi",
        ":matrices",
        ":solvers",
        "//xla/backends/common/library:lapack",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/machine:description",
    ],
)

py_library(
    name = "eliminations",
    srcs = ["eliminations.py"],
    deps = [
        ":matrices",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "fourier",
    srcs = ["fourier.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:gpu",
    ],
)

py_library(
    name = "nccl",
    srcs = ["nccl.py"],
    deps = [
        ":call",
        "//xla/backends/common/library:runtime_calls",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "on_host",
    srcs = ["on_host.py"],
    deps = [
        ":call",
        "//xla/backends/common/library:ffi",
        "//xla/backends/common/library:lapack",
        "//xla/backends/common/library:runtime_calls",
        "//xla/backends/cpu/library:fft",
        "//xla/backends/gpu:program",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/kernels/records:host_calls",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "runtime_calls",
    srcs = ["runtime_calls.py"],
    deps = [
        ":call",
        "//xla/backends/common/library:ffi",
        "//xla/backends/common/library:flat_calls",
        "//xla/backends/common/library:runtime_calls",
        "//xla/hlo:ir",
        "//xla/kernels/records:host_calls",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "algorithms",
    srcs = ["algorithms.py"],
    deps = [
        ":call",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/pjrt/gpu:_cards",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_library(
    name = "attention",
    srcs = ["attention.py"],
    deps = [
        ":algorithms",
        ":attention_edits",
        ":attention_nans",
        ":attention_views",
        ":cudnn_graph",
        "//xla/backends/gpu:target",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:cudnn",
        "//xla/machine:description",
        "//xla/passes:substitution",
        "//xla/passes/attention:gradient",
        "//xla/passes/attention:region",
        "//xla/passes/attention:scaled",
        "//xla/passes/attention:softmax",
        "//xla/passes/attention:space",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "attention_edits",
    srcs = ["attention_edits.py"],
    deps = [
        ":attention_views",
        ":cudnn_graph",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:cudnn",
        "//xla/passes/attention:bands",
        "//xla/passes/attention:scaled",
    ],
)

py_library(
    name = "attention_views",
    srcs = ["attention_views.py"],
    deps = [
        ":cudnn_graph",
        "//xla/backends/gpu:target",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes/analysis:strides",
        "//xla/passes/attention:region",
        "//xla/passes/attention:scaled",
        "//xla/passes/attention:space",
    ],
)

py_library(
    name = "convolution_forms",
    srcs = ["convolution_forms.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "convolutions",
    srcs = ["convolutions.py"],
    deps = [
        ":algorithms",
        ":call",
        ":convolution_forms",
        ":cudnn_graph",
        ":epilogues",
        ":precision",
        ":products",
        "//xla/backends/gpu:target",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:cudnn",
        "//xla/kernels/records:gpu",
        "//xla/machine:description",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "cudnn_graph",
    srcs = ["cudnn_graph.py"],
    deps = [
        ":call",
        "//xla/backends/gpu:target",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:cudnn",
    ],
)

py_library(
    name = "epilogues",
    srcs = ["epilogues.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/kernels/records:gpu",
        "//xla/machine:description",
        "//xla/passes:substitution",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:polynomials",
        "//xla/passes/analysis:strides",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "jacobi",
    srcs = ["jacobi.py"],
    deps = [
        ":eliminations",
        ":matrices",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "matrices",
    srcs = ["matrices.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "precision",
    srcs = ["precision.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:dots",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        ":algorithms",
        ":call",
        ":epilogues",
        ":precision",
        "//xla/backends/gpu:target",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:gpu",
        "//xla/machine:description",
        "//xla/passes/fusion:dots",
    ],
)

py_library(
    name = "solvers",
    srcs = ["solvers.py"],
    deps = [
        ":call",
        ":matrices",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/kernels/records:gpu",
    ],
)

py_library(
    name = "attention_nans",
    srcs = ["attention_nans.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/attention:bands",
    ],
)
