load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:codegen"])

py_library(
    name = "conversion",
    srcs = ["conversion.py"],
    deps = [
        ":expression",
        ":integer_ops",
        ":narrow_float",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "detours",
    srcs = ["detours.py"],
    deps = [
        ":builder",
        ":expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":builder",
        ":conversion",
        ":detours",
        ":expression",
        ":float_ops",
        ":flushing",
        ":integer_ops",
        ":narrow_float",
        "//xla/hlo:element_type",
        "//xla/machine:op_costs",
    ],
)

py_library(
    name = "expression",
    srcs = ["expression.py"],
    deps = [
        ":builder",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "float_ops",
    srcs = ["float_ops.py"],
    deps = [
        ":detours",
        ":expression",
        ":x86",
        "//xla/codegen/math:error_function",
        "//xla/codegen/math:exponential",
        "//xla/codegen/math:large_arguments",
        "//xla/codegen/math:logarithm",
        "//xla/codegen/math:power",
        "//xla/codegen/math:primitives",
        "//xla/codegen/math:trigonometric",
    ],
)

py_library(
    name = "integer_ops",
    srcs = ["integer_ops.py"],
    deps = [
        ":builder",
        ":detours",
        ":expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "narrow_float",
    srcs = ["narrow_float.py"],
    deps = [
        ":builder",
        ":expression",
        ":vectors",
        ":x86",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "x86",
    srcs = ["x86.py"],
    deps = [
        ":builder",
        ":expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "builder",
    srcs = ["builder.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
        "//xla/machine:description",
    ],
)

py_library(
    name = "accesses",
    srcs = ["accesses.py"],
    deps = [
        ":builder",
        ":elementwise",
        ":gathers",
        ":memory",
        ":scopes",
        ":vectors",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "combining",
    srcs = ["combining.py"],
    deps = [
        ":builder",
        ":elementwise",
        ":vectors",
        "//xla/hlo:element_type",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "control",
    srcs = ["control.py"],
    deps = [":builder"],
)

py_library(
    name = "evaluator",
    srcs = ["evaluator.py"],
    deps = [
        ":accesses",
        ":builder",
        ":elementwise",
        ":scopes",
        ":vectors",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "memory",
    srcs = ["memory.py"],
    deps = [
        ":builder",
        ":elementwise",
        ":vectors",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "registers",
    srcs = ["registers.py"],
    deps = [
        ":builder",
        ":memory",
        ":vectors",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "scopes",
    srcs = ["scopes.py"],
    deps = [
        ":builder",
        ":control",
        ":memory",
        ":vectors",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "vectors",
    srcs = ["vectors.py"],
    deps = [":builder"],
)

py_library(
    name = "flushing",
    srcs = ["flushing.py"],
    deps = [
        ":expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "running_total",
    srcs = ["running_total.py"],
    deps = [
        ":builder",
        ":combining",
        "//xla/hlo:element_type",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "pieces",
    srcs = ["pieces.py"],
    deps = [":builder"],
)

py_test(
    name = "pieces_test",
    srcs = ["pieces_test.py"],
    deps = [
        ":builder",
        ":pieces",
        "//xla/machine:description",
    ],
)

py_library(
    name = "gathers",
    srcs = ["gathers.py"],
    deps = [
        ":builder",
        ":control",
        ":detours",
        ":elementwise",
        ":expression",
        ":memory",
        ":vectors",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "set_bits",
    srcs = ["set_bits.py"],
    deps = [
        ":builder",
        ":control",
        ":memory",
        "//xla/hlo:element_type",
    ],
)
