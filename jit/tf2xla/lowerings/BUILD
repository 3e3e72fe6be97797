load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:jit"])

py_library(
    name = "activations",
    srcs = ["activations.py"],
    deps = [
        ":arithmetic",
        ":common",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "arithmetic",
    srcs = ["arithmetic.py"],
    deps = [
        ":common",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:known_values",
        "//jit/tf2xla:partial_shapes",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "blocks",
    srcs = ["blocks.py"],
    deps = [
        ":common",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "common",
    srcs = ["common.py"],
    deps = [
        "//framework/core:op_defs",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:values",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "control_flow",
    srcs = ["control_flow.py"],
    deps = [
        ":counted_loops",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:known_values",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:values",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "convolutions",
    srcs = ["convolutions.py"],
    deps = [
        ":common",
        ":shapes",
        ":windows",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "images",
    srcs = ["images.py"],
    deps = [
        ":common",
        ":indexing",
        ":windows",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":common",
        ":shapes",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "lists",
    srcs = ["lists.py"],
    deps = [
        ":common",
        ":indexing",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:values",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "normalization",
    srcs = ["normalization.py"],
    deps = [
        ":common",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "pooling",
    srcs = ["pooling.py"],
    deps = [
        ":common",
        ":shapes",
        ":windows",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        ":common",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "reductions",
    srcs = ["reductions.py"],
    deps = [
        ":common",
        ":indexing",
        "//framework/core:defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "shapes",
    srcs = ["shapes.py"],
    deps = [
        ":common",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:example_run",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:shape_inference",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "slicing",
    srcs = ["slicing.py"],
    deps = [
        ":common",
        ":shapes",
        ":slice_masks",
        "//framework/core:op_defs",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "special",
    srcs = ["special.py"],
    deps = [
        ":arithmetic",
        "//jit/tf2xla:context",
        "//xla/client/operations:elementwise",
        "//xla/client/special:functions",
        "//xla/client/special:incomplete",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "structure",
    srcs = ["structure.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:values",
    ],
)

py_library(
    name = "variables",
    srcs = ["variables.py"],
    deps = [
        ":common",
        ":indexing",
        ":shapes",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:values",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "windows",
    srcs = ["windows.py"],
    deps = [
        ":common",
        "//xla/hlo:attributes",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "matrices",
    srcs = ["matrices.py"],
    deps = [
        ":common",
        ":indexing",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "searching",
    srcs = ["searching.py"],
    deps = [
        ":common",
        ":indexing",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "sharding",
    srcs = ["sharding.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//jit/tf2xla:shardings",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "colors",
    srcs = ["colors.py"],
    deps = [
        ":common",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "fourier",
    srcs = ["fourier.py"],
    deps = [
        ":common",
        "//framework/core:defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "host",
    srcs = ["host.py"],
    deps = [
        ":structure",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "quantization",
    srcs = ["quantization.py"],
    deps = [
        ":common",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "random_numbers",
    srcs = ["random_numbers.py"],
    deps = [
        ":common",
        ":indexing",
        ":reductions",
        ":searching",
        ":shapes",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:term",
        "//xla/passes/expand:random_numbers",
    ],
)

py_library(
    name = "segments",
    srcs = ["segments.py"],
    deps = [
        ":common",
        ":indexing",
        ":reductions",
        ":shapes",
        "//framework/core:defs",
        "//jit/tf2xla:checks",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "solvers",
    srcs = ["solvers.py"],
    deps = [
        ":common",
        ":indexing",
        "//jit/tf2xla:context",
        "//jit/tf2xla:registry",
        "//xla/client:decompositions",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "counted_loops",
    srcs = ["counted_loops.py"],
    deps = [
        "//jit/tf2xla:context",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "slice_masks",
    srcs = ["slice_masks.py"],
    deps = [":common"],
)

py_library(
    name = "host_text",
    srcs = ["host_text.py"],
    deps = [
        ":host",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)
