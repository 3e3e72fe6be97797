load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:codegen"])

py_library(
    name = "arena",
    srcs = ["arena.py"],
    deps = ["//xla/hlo:sizes"],
)

py_library(
    name = "buffer_plan",
    srcs = ["buffer_plan.py"],
    deps = [
        ":arena",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "expression",
    srcs = ["expression.py"],
    deps = [
        ":index",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "index",
    srcs = ["index.py"],
    deps = ["//xla/hlo:sizes"],
)

py_library(
    name = "index_maps",
    srcs = ["index_maps.py"],
    deps = [
        ":expression",
        ":index",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "kernel",
    srcs = ["kernel.py"],
    deps = [
        ":expression",
        ":lowering",
        ":nest",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "lowering",
    srcs = ["lowering.py"],
    deps = [
        ":expression",
        ":index",
        ":index_maps",
        ":nest",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes/fusion:combiner",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "nest",
    srcs = ["nest.py"],
    deps = [
        ":expression",
        ":index",
        "//xla/hlo:sizes",
        "//xla/passes/fusion:combiner",
    ],
)

py_test(
    name = "arena_test",
    srcs = ["arena_test.py"],
    deps = [":arena"],
)

py_test(
    name = "index_test",
    srcs = ["index_test.py"],
    deps = [
        ":index",
        "//xla/hlo:sizes",
    ],
)

py_test(
    name = "nest_test",
    srcs = ["nest_test.py"],
    deps = [
        ":expression",
        ":index",
        ":lowering",
        ":nest",
        "//xla/passes:testing",
    ],
)
