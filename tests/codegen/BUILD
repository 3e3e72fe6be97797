load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "elementwise_test",
    srcs = ["elementwise_test.py"],
    deps = [
        ":runner",
        ":sweeps",
        "//xla/backends/common:llvm_driver",
        "//xla/backends/cpu:host",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:elementwise",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/interpreter:evaluator",
        "//xla/machine:op_costs",
    ],
)

py_test(
    name = "math_test",
    srcs = ["math_test.py"],
    deps = [
        ":sweeps",
        "//xla/backends/common:llvm_driver",
        "//xla/backends/cpu:host",
        "//xla/backends/cpu:jit",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "runner",
    srcs = ["runner.py"],
    deps = [
        "//xla/backends/common:llvm_driver",
        "//xla/backends/cpu:jit",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:elementwise",
        "//xla/hlo:element_type",
        "//xla/machine:description",
    ],
)

py_library(
    name = "sweeps",
    srcs = ["sweeps.py"],
    deps = [
        ":runner",
        "//xla/hlo:element_type",
        "//xla/machine:description",
    ],
)

py_test(
    name = "every_input_test",
    srcs = ["every_input_test.py"],
    deps = [
        ":sweeps",
        "//xla/backends/cpu:host",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
    ],
)
