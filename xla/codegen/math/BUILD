load("//tools:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//tools/layers:codegen"])

py_library(
    name = "coefficients",
    srcs = ["coefficients.py"],
    deps = ["//xla/hlo:element_type"],
)

py_library(
    name = "error_function",
    srcs = ["error_function.py"],
    deps = [
        ":coefficients",
        ":exponential",
        ":primitives",
        "//xla/codegen/llvm:detours",
        "//xla/codegen/llvm:expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "exponential",
    srcs = ["exponential.py"],
    deps = [
        ":coefficients",
        ":primitives",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:x86",
    ],
)

py_binary(
    name = "fit",
    srcs = ["fit.py"],
)

py_library(
    name = "logarithm",
    srcs = ["logarithm.py"],
    deps = [
        ":coefficients",
        ":primitives",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:x86",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "power",
    srcs = ["power.py"],
    deps = [
        ":coefficients",
        ":exponential",
        ":logarithm",
        ":primitives",
        "//xla/codegen/llvm:detours",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:x86",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "primitives",
    srcs = ["primitives.py"],
    deps = [
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:x86",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "trigonometric",
    srcs = ["trigonometric.py"],
    deps = [
        ":coefficients",
        ":large_arguments",
        ":primitives",
        "//xla/codegen/llvm:detours",
        "//xla/codegen/llvm:expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "large_arguments",
    srcs = ["large_arguments.py"],
    deps = [
        ":primitives",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:integer_ops",
        "//xla/hlo:element_type",
    ],
)
