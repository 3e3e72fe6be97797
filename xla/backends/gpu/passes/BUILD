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
        "//xla/passes/fusion:scan_blocks",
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
        "//xla/backends/gpu/library:attention",
        "//xla/backends/gpu/library:convolutions",
        "//xla/backends/gpu/library:epilogues",
        "//xla/backends/gpu/library:precision",
        "//xla/backends/gpu/library:products",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/fusion:dots",
        "//xla/passes/simplify:dead_code",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_library(
    name = "sorting",
    srcs = ["sorting.py"],
    deps = [
        ":radix_sorting",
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

py_library(
    name = "radix_sorting",
    srcs = ["radix_sorting.py"],
    deps = [
        "//xla/backends/common/library:comparators",
        "//xla/backends/common/library:sort_keys",
        "//xla/backends/gpu/kernels:radix",
        "//xla/backends/gpu/library:call",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
    ],
)

py_library(
    name = "short_rows",
    srcs = ["short_rows.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/machine:description",
        "//xla/passes/analysis:scalars",
        "//xla/passes/fusion:roles",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "recomputing",
    srcs = ["recomputing.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/machine:op_costs",
        "//xla/passes/fusion:inlining",
        "//xla/passes/fusion:overwrites",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:shared_products",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "sibling_reductions",
    srcs = ["sibling_reductions.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
        "//xla/passes/fusion:combiner",
        "//xla/passes/fusion:roles",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "repeating",
    srcs = ["repeating.py"],
    deps = [
        ":trip_counts",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:regions",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:shared_products",
        "//xla/passes/simplify:dead_code",
    ],
)
