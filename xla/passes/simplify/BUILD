load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "arithmetic",
    srcs = ["arithmetic.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "broadcasts",
    srcs = ["broadcasts.py"],
    deps = [
        ":table",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "conversions",
    srcs = ["conversions.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "folding",
    srcs = ["folding.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/interpreter:evaluator",
        "//xla/passes:numbering",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":table",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:scalars",
        "//xla/passes:terms",
        "//xla/passes/updates:places",
    ],
)

py_library(
    name = "logic",
    srcs = ["logic.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "powers",
    srcs = ["powers.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        ":table",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "ranges",
    srcs = ["ranges.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "reductions",
    srcs = ["reductions.py"],
    deps = [
        ":table",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:scalars",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "reshapes",
    srcs = ["reshapes.py"],
    deps = [
        ":table",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "simplify",
    srcs = ["simplify.py"],
    deps = [
        ":arithmetic",
        ":broadcasts",
        ":conversions",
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
        "//xla/passes:dead_code",
        "//xla/passes:loops",
        "//xla/passes:numbering",
        "//xla/passes:regions",
        "//xla/passes:rewrite",
        "//xla/passes:scalars",
        "//xla/passes:terms",
    ],
)

py_library(
    name = "slices",
    srcs = ["slices.py"],
    deps = [
        ":table",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/passes:terms",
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
    deps = ["//xla/passes:testing"],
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
