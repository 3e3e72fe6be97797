load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":site",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:op_table",
        "//xla/passes/analysis:scalars",
        "//xla/spmd:factors",
        "//xla/spmd:markers",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":reducers",
        ":site",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/spmd:device_emitter",
        "//xla/spmd:factors",
    ],
)

py_library(
    name = "movement",
    srcs = ["movement.py"],
    deps = [
        ":reducers",
        ":site",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/spmd:factors",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "reducers",
    srcs = ["reducers.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:tuples",
        "//xla/interpreter:evaluator",
        "//xla/passes/analysis:scalars",
        "//xla/passes/expand:collectives",
        "//xla/spmd:device_emitter",
    ],
)

py_library(
    name = "reduction",
    srcs = ["reduction.py"],
    deps = [
        ":reducers",
        ":site",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:patterns",
        "//xla/spmd:factors",
    ],
)

py_library(
    name = "site",
    srcs = ["site.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/hlo/ops:declaration",
        "//xla/passes:rewrite",
        "//xla/spmd:device_emitter",
        "//xla/spmd:factors",
        "//xla/spmd:halos",
        "//xla/spmd:splits",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "table",
    srcs = ["table.py"],
    deps = [
        ":elementwise",
        ":indexing",
        ":movement",
        ":reduction",
        ":site",
        ":windows",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/spmd:factors",
        "//xla/spmd:hosted",
        "//xla/spmd:markers",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "windows",
    srcs = ["windows.py"],
    deps = [
        ":reducers",
        ":reduction",
        ":site",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/hlo/ops:records",
        "//xla/spmd:device_emitter",
        "//xla/spmd:factors",
        "//xla/spmd:splits",
        "//xla/spmd:tiling",
    ],
)
