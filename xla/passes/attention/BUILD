load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "attention",
    srcs = ["attention.py"],
    deps = [
        ":body",
        ":region",
        ":softmax",
        ":space",
        ":sweeps",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:substitution",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "body",
    srcs = ["body.py"],
    deps = [
        ":region",
        ":space",
        ":sweeps",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:strides",
    ],
)

py_library(
    name = "positions",
    srcs = ["positions.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:strides",
        "//xla/passes/simplify:ranges",
    ],
)

py_library(
    name = "region",
    srcs = ["region.py"],
    deps = [
        ":positions",
        ":space",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:scalars",
        "//xla/passes/analysis:strides",
    ],
)

py_library(
    name = "softmax",
    srcs = ["softmax.py"],
    deps = [
        ":region",
        ":space",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "space",
    srcs = ["space.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/passes/analysis:strides",
    ],
)

py_library(
    name = "sweeps",
    srcs = ["sweeps.py"],
    deps = [
        ":region",
        ":softmax",
        ":space",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/passes:substitution",
    ],
)

py_library(
    name = "bands",
    srcs = ["bands.py"],
    deps = [
        ":region",
        ":scaled",
        ":space",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/interpreter:evaluator",
        "//xla/passes/analysis:polynomials",
        "//xla/passes/analysis:strides",
    ],
)

py_library(
    name = "gradient",
    srcs = ["gradient.py"],
    deps = [
        ":region",
        ":scaled",
        ":space",
        "//xla/passes/analysis:patterns",
        "//xla/passes/analysis:polynomials",
    ],
)

py_library(
    name = "scaled",
    srcs = ["scaled.py"],
    deps = [
        ":region",
        ":softmax",
        ":space",
        "//xla/hlo:ir",
        "//xla/passes/analysis:patterns",
    ],
)
