load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:interpreter"])

py_library(
    name = "batch_norm",
    srcs = ["batch_norm.py"],
    deps = [
        ":environment",
        ":numerics",
        ":rule",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "collectives",
    srcs = ["collectives.py"],
    deps = [
        ":environment",
        ":rule",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "contraction",
    srcs = ["contraction.py"],
    deps = [
        ":numerics",
        ":rule",
        ":windows",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "control_flow",
    srcs = ["control_flow.py"],
    deps = [
        ":environment",
        ":rule",
        "//xla/hlo:ir",
        "//xla/hlo:tuples",
    ],
)

py_library(
    name = "conversion",
    srcs = ["conversion.py"],
    deps = [
        ":numerics",
        ":rule",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "custom_calls",
    srcs = ["custom_calls.py"],
    deps = [
        ":decompositions",
        ":environment",
        ":rule",
        ":sorting",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
    ],
)

py_library(
    name = "decompositions",
    srcs = ["decompositions.py"],
    deps = [
        ":environment",
        ":rule",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":numerics",
        ":rule",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "environment",
    srcs = ["environment.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "evaluator",
    srcs = ["evaluator.py"],
    deps = [
        ":batch_norm",
        ":collectives",
        ":contraction",
        ":control_flow",
        ":conversion",
        ":custom_calls",
        ":dot_variants",
        ":elementwise",
        ":environment",
        ":indexing",
        ":linear_algebra",
        ":movement",
        ":random_numbers",
        ":reduction",
        ":rule",
        ":sorting",
        "//xla/hlo:ir",
        "//xla/hlo:tuples",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":environment",
        ":numerics",
        ":rule",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "linear_algebra",
    srcs = ["linear_algebra.py"],
    deps = [
        ":numerics",
        ":rule",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "movement",
    srcs = ["movement.py"],
    deps = [
        ":environment",
        ":numerics",
        ":rule",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "numerics",
    srcs = ["numerics.py"],
    deps = [
        ":rule",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "random_numbers",
    srcs = ["random_numbers.py"],
    deps = [
        ":numerics",
        ":rule",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "reduction",
    srcs = ["reduction.py"],
    deps = [
        ":environment",
        ":indexing",
        ":numerics",
        ":rule",
        ":windows",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "rule",
    srcs = ["rule.py"],
    deps = [
        ":environment",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "sorting",
    srcs = ["sorting.py"],
    deps = [
        ":environment",
        ":numerics",
        ":rule",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "windows",
    srcs = ["windows.py"],
    deps = [
        ":movement",
        ":rule",
        "//xla/hlo:attributes",
    ],
)

py_test(
    name = "collectives_test",
    srcs = ["collectives_test.py"],
    deps = [
        ":evaluator",
        "//xla/hlo/formats:parser",
    ],
)

py_test(
    name = "decompositions_test",
    srcs = ["decompositions_test.py"],
    deps = [
        ":evaluator",
        "//xla/hlo:element_type",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "evaluator_test",
    srcs = ["evaluator_test.py"],
    deps = [
        ":evaluator",
        "//xla/hlo:element_type",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo/formats:parser",
    ],
)

py_library(
    name = "dot_variants",
    srcs = ["dot_variants.py"],
    deps = [
        ":contraction",
        ":numerics",
        ":rule",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:dot_variants",
        "//xla/hlo/ops:records",
    ],
)
