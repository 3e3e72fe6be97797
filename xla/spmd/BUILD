load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "gathering",
    srcs = ["gathering.py"],
    deps = [
        ":tiling",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "tiling",
    srcs = ["tiling.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":gathering",
        ":report",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
)
