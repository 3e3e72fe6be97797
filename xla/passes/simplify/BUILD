load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "arithmetic",
    srcs = ["arithmetic.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "broadcasts",
    srcs = ["broadcasts.py"],
    deps = [
        ":table",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "conversions",
    srcs = ["conversions.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "folding",
    srcs = ["folding.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:symbolic",
        "//xla/interpreter:evaluator",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":table",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "logic",
    srcs = ["logic.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "powers",
    srcs = ["powers.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "ranges",
    srcs = ["ranges.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "reductions",
    srcs = ["reductions.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "reshapes",
    srcs = ["reshapes.py"],
    deps = [
        ":table",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "simplify",
    srcs = ["simplify.py"],
    deps = [
        ":arithmetic",
        ":broadcasts",
        ":conversions",
        ":dead_code",
        ":folding",
        ":indexing",
        ":logic",
        ":powers",
        ":products",
        ":ranges",
        ":reductions",
        ":reshapes",
        ":slices",
        ":table",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:regions",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "slices",
    srcs = ["slices.py"],
    deps = [
        ":table",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "table",
    srcs = ["table.py"],
    deps = ["//xla/passes:rewrite"],
)

py_test(
    name = "arithmetic_test",
    srcs = ["arithmetic_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "broadcasts_test",
    srcs = ["broadcasts_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "conversions_test",
    srcs = ["conversions_test.py"],
    deps = [
        ":conversions",
        "//xla/hlo:element_type",
        "//xla/interpreter:environment",
        "//xla/interpreter:numerics",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "folding_test",
    srcs = ["folding_test.py"],
    deps = [
        ":simplify",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "indexing_test",
    srcs = ["indexing_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "logic_test",
    srcs = ["logic_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "powers_test",
    srcs = ["powers_test.py"],
    deps = [
        ":simplify",
        "//xla/interpreter:evaluator",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "products_test",
    srcs = ["products_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "ranges_test",
    srcs = ["ranges_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "reductions_test",
    srcs = ["reductions_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "reshapes_test",
    srcs = ["reshapes_test.py"],
    deps = ["//xla/passes:testing"],
)

py_test(
    name = "simplify_test",
    srcs = ["simplify_test.py"],
    deps = [
        ":simplify",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "slices_test",
    srcs = ["slices_test.py"],
    deps = ["//xla/passes:testing"],
)

py_library(
    name = "conditionals",
    srcs = ["conditionals.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:regions",
    ],
)

py_library(
    name = "dead_code",
    srcs = ["dead_code.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "dead_results",
    srcs = ["dead_results.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:regions",
    ],
)

py_library(
    name = "empty_arrays",
    srcs = ["empty_arrays.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "partial_sorts",
    srcs = ["partial_sorts.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "transposed_products",
    srcs = ["transposed_products.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
    ],
)

py_test(
    name = "conditionals_test",
    srcs = ["conditionals_test.py"],
    deps = [
        ":conditionals",
        "//xla/passes:testing",
        "//xla/passes/loops/updates:selects",
        "//xla/passes/simplify",
    ],
)

py_test(
    name = "dead_results_test",
    srcs = ["dead_results_test.py"],
    deps = [
        ":dead_results",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "empty_arrays_test",
    srcs = ["empty_arrays_test.py"],
    deps = [
        ":empty_arrays",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "partial_sorts_test",
    srcs = ["partial_sorts_test.py"],
    deps = [
        ":partial_sorts",
        "//xla/passes:testing",
        "//xla/passes/simplify",
    ],
)

py_test(
    name = "transposed_products_test",
    srcs = ["transposed_products_test.py"],
    deps = [
        ":transposed_products",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "unused_vectors",
    srcs = ["unused_vectors.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/passes/expand/jaxlib_calls:routine",
    ],
)

py_library(
    name = "one_hot_scatters",
    srcs = ["one_hot_scatters.py"],
    deps = [
        ":dead_code",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:scalars",
    ],
)

py_test(
    name = "one_hot_scatters_test",
    srcs = ["one_hot_scatters_test.py"],
    deps = [
        ":one_hot_scatters",
        "//xla/passes:testing",
    ],
)
