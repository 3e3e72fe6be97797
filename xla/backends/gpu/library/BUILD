load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:gpu_backend"])

py_library(
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        ":call",
        ":cublas",
        ":cudnn",
        ":decompositions",
        ":fourier",
        ":nccl",
        ":on_host",
        ":runtime_calls",
        "//xla/backends/gpu:program",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes/expand:collectives",
        "//xla/passes/expand:core",
        "//xla/passes/fusion:dots",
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
    ],
)

py_library(
    name = "cublas",
    srcs = ["cublas.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:gpu",
        "//xla/kernels/records:packing",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:dots",
    ],
)

py_library(
    name = "cudnn",
    srcs = ["cudnn.py"],
    deps = [
        ":call",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/kernels/records:gpu",
        "//xla/kernels/records:packing",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "decompositions",
    srcs = ["decompositions.py"],
    deps = [
        ":call",
        ":eliminations",
        "//xla/backends/common/library:lapack",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/kernels/records:gpu",
        "//xla/kernels/records:packing",
    ],
)

py_library(
    name = "eliminations",
    srcs = ["eliminations.py"],
    deps = [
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
        "//xla/kernels/records:packing",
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
