load("//tools:defs.bzl", "py_library")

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
