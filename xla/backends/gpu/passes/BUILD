load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:gpu_backend"])

py_library(
    name = "blocking",
    srcs = ["blocking.py"],
    deps = [
        "//xla/backends/gpu:target",
        "//xla/backends/gpu/kernels:schedule",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/fusion:combiner",
        "//xla/passes/fusion:grouping",
        "//xla/passes/fusion:reduction_trees",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:tile_fusion",
    ],
)

py_library(
    name = "overwrites",
    srcs = ["overwrites.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        "//xla/backends/gpu/library:dispatch",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/passes/fusion:dots",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "sorting",
    srcs = ["sorting.py"],
    deps = [
        "//xla/backends/gpu/kernels:sorts",
        "//xla/codegen/llvm:vectors",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "trip_counts",
    srcs = ["trip_counts.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
    ],
)
