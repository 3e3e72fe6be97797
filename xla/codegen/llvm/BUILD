load("//tools:defs.bzl", "py_library")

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
        ":expression",
        ":float_ops",
        ":integer_ops",
        ":narrow_float",
        "//xla/hlo:element_type",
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
        ":target",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "target",
    srcs = ["target.py"],
    deps = ["//xla/hlo:element_type"],
)
