load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "combiner",
    srcs = ["combiner.py"],
    deps = [
        ":presence",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "grouping",
    srcs = ["grouping.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "inlining",
    srcs = ["inlining.py"],
    deps = [
        ":overwrites",
        ":roles",
        ":shared_products",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "locality",
    srcs = ["locality.py"],
    deps = [
        ":roles",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "loop_fusion",
    srcs = ["loop_fusion.py"],
    deps = [
        ":grouping",
        ":inlining",
        ":roles",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "roles",
    srcs = ["roles.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "tile_fusion",
    srcs = ["tile_fusion.py"],
    deps = [
        ":grouping",
        ":locality",
        ":loop_fusion",
        ":overwrites",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
    ],
)

py_library(
    name = "concatenates",
    srcs = ["concatenates.py"],
    deps = [
        ":roles",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/machine:description",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "nesting",
    srcs = ["nesting.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
    ],
)

py_library(
    name = "ordering",
    srcs = ["ordering.py"],
    deps = [
        ":overwrites",
        ":roles",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "outlining",
    srcs = ["outlining.py"],
    deps = [
        ":grouping",
        ":straight_line",
        "//xla/hlo:ir",
        "//xla/machine:description",
    ],
)

py_library(
    name = "reduction_trees",
    srcs = ["reduction_trees.py"],
    deps = [
        ":combiner",
        ":presence",
        ":roles",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/passes/analysis:scalars",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "straight_line",
    srcs = ["straight_line.py"],
    deps = [
        ":dots",
        ":overwrites",
        ":roles",
        ":shared_products",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:symbolic",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
    ],
)

py_library(
    name = "scan_blocks",
    srcs = ["scan_blocks.py"],
    deps = [
        ":combiner",
        ":presence",
        ":reduction_trees",
        ":roles",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:scalars",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "shared_products",
    srcs = ["shared_products.py"],
    deps = [
        ":roles",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/machine:op_costs",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "dots",
    srcs = ["dots.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "overwrites",
    srcs = ["overwrites.py"],
    deps = [
        ":roles",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:regions",
    ],
)

py_library(
    name = "presence",
    srcs = ["presence.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "barriers",
    srcs = ["barriers.py"],
    deps = [
        ":roles",
        ":shared_products",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
    ],
)

py_test(
    name = "barriers_test",
    srcs = ["barriers_test.py"],
    deps = [
        ":barriers",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "concatenates_test",
    srcs = ["concatenates_test.py"],
    deps = [
        ":concatenates",
        "//xla/machine:description",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "dots_test",
    srcs = ["dots_test.py"],
    deps = [
        ":dots",
        "//xla/passes:rewrite",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_fusion_test",
    srcs = ["loop_fusion_test.py"],
    deps = [
        ":loop_fusion",
        "//xla/machine:description",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "tile_fusion_test",
    srcs = ["tile_fusion_test.py"],
    deps = [
        ":loop_fusion",
        ":tile_fusion",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "ordering_test",
    srcs = ["ordering_test.py"],
    deps = [
        ":ordering",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "outlining_test",
    srcs = ["outlining_test.py"],
    deps = [
        ":outlining",
        "//xla/machine:description",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "reduction_trees_test",
    srcs = ["reduction_trees_test.py"],
    deps = [
        ":reduction_trees",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "scan_blocks_test",
    srcs = ["scan_blocks_test.py"],
    deps = [
        ":scan_blocks",
        "//xla/hlo/ops:records",
        "//xla/interpreter:evaluator",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "shared_products_test",
    srcs = ["shared_products_test.py"],
    deps = [
        ":shared_products",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "straight_line_test",
    srcs = ["straight_line_test.py"],
    deps = [
        ":straight_line",
        "//xla/machine:description",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "scatter_parts",
    srcs = ["scatter_parts.py"],
    deps = [
        ":combiner",
        ":roles",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/passes/simplify:dead_code",
    ],
)
