load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "marks",
    srcs = ["marks.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "padding",
    srcs = ["padding.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "resolution",
    srcs = ["resolution.py"],
    deps = [
        ":marks",
        ":padding",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:size_inference",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo:tuples",
        "//xla/hlo:verifier",
    ],
)
