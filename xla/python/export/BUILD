load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:python"])

py_library(
    name = "flatbuffer",
    srcs = ["flatbuffer.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/python:mlir_tensors",
    ],
)

py_library(
    name = "jax_export",
    srcs = ["jax_export.py"],
    deps = [
        ":flatbuffer",
        ":reader",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:size_text",
        "//xla/python:stablehlo",
    ],
)

py_library(
    name = "mlir_values",
    srcs = ["mlir_values.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/dynamic:marks",
        "//xla/hlo/formats:proto",
        "//xla/python:stablehlo",
    ],
)

py_library(
    name = "ops",
    srcs = ["ops.py"],
    deps = [
        ":mlir_values",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:size_inference",
        "//xla/hlo:sizes",
        "//xla/hlo/dynamic:marks",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "reader",
    srcs = ["reader.py"],
    deps = [
        ":mlir_values",
        ":ops",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:size_inference",
        "//xla/hlo:size_values",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo:verifier",
        "//xla/hlo/dynamic:marks",
        "//xla/passes/simplify:dead_code",
        "//xla/python:mlir_tensors",
        "//xla/python:stablehlo",
    ],
)
