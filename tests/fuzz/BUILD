load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "checker",
    srcs = ["checker.py"],
    deps = [
        ":generator",
        ":isolation",
        ":scope",
        ":symbols",
        "//tests:comparison",
        "//tests:engines",
        "//xla/backends/cpu:host",
        "//xla/hlo:errors",
        "//xla/hlo:symbolic",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:printer",
        "//xla/interpreter:evaluator",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "control_steps",
    srcs = ["control_steps.py"],
    deps = [
        ":idiom_steps",
        ":scope",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "dense_steps",
    srcs = ["dense_steps.py"],
    deps = [
        ":reduction_steps",
        ":scope",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "elementwise_steps",
    srcs = ["elementwise_steps.py"],
    deps = [
        ":scope",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
    ],
)

py_binary(
    name = "fuzz",
    srcs = ["fuzz.py"],
    deps = [
        ":checker",
        ":generator",
        ":isolation",
        ":shrinker",
        "//cli:progress",
        "//tests:engines",
        "//xla/hlo/formats:printer",
    ],
)

py_test(
    name = "fuzz_test",
    srcs = ["fuzz_test.py"],
    shard_count = 3,
    deps = [
        ":checker",
        ":generator",
        ":shrinker",
        "//tests:comparison",
        "//xla/hlo:op_table",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:printer",
    ],
)

py_library(
    name = "generator",
    srcs = ["generator.py"],
    deps = [
        ":composite_steps",
        ":control_steps",
        ":dense_steps",
        ":device_steps",
        ":elementwise_steps",
        ":idiom_steps",
        ":movement_steps",
        ":reduction_steps",
        ":scope",
        ":symbols",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
    ],
)

py_library(
    name = "movement_steps",
    srcs = ["movement_steps.py"],
    deps = [
        ":scope",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "reduction_steps",
    srcs = ["reduction_steps.py"],
    deps = [
        ":scope",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "scope",
    srcs = ["scope.py"],
    deps = [
        ":symbols",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "shrinker",
    srcs = ["shrinker.py"],
    deps = [
        ":generator",
        ":symbols",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/interpreter:environment",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "idiom_steps",
    srcs = ["idiom_steps.py"],
    deps = [
        ":dense_steps",
        ":elementwise_steps",
        ":movement_steps",
        ":reduction_steps",
        ":scope",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "isolation",
    srcs = ["isolation.py"],
)

py_library(
    name = "device_steps",
    srcs = ["device_steps.py"],
    deps = [
        ":scope",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "composite_steps",
    srcs = ["composite_steps.py"],
    deps = [
        ":scope",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "updates_test",
    srcs = ["updates_test.py"],
    deps = [
        "//tests:comparison",
        "//tests:engines",
        "//tests/backend:programs",
    ],
)

py_library(
    name = "symbols",
    srcs = ["symbols.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sizes",
    ],
)

py_test(
    name = "padding_test",
    srcs = ["padding_test.py"],
    deps = [
        ":generator",
        "//tests:comparison",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:size_inference",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo:verifier",
        "//xla/hlo/dynamic:padding",
        "//xla/interpreter:evaluator",
    ],
)
