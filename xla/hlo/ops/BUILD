load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "checks",
    srcs = ["checks.py"],
    deps = [
        ":declaration",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "collective",
    srcs = ["collective.py"],
    deps = [
        ":checks",
        ":declaration",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "declaration",
    srcs = ["declaration.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "effects",
    srcs = ["effects.py"],
    deps = [
        ":checks",
        ":declaration",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":checks",
        ":declaration",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "indexing",
    srcs = ["indexing.py"],
    deps = [
        ":checks",
        ":declaration",
        ":records",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "linear",
    srcs = ["linear.py"],
    deps = [
        ":checks",
        ":declaration",
        ":records",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "movement",
    srcs = ["movement.py"],
    deps = [
        ":checks",
        ":declaration",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "reduction",
    srcs = ["reduction.py"],
    deps = [
        ":checks",
        ":declaration",
        ":records",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "structure",
    srcs = ["structure.py"],
    deps = [
        ":checks",
        ":declaration",
        ":records",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "asynchronous",
    srcs = ["asynchronous.py"],
    deps = [
        ":checks",
        ":declaration",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "dot_variants",
    srcs = ["dot_variants.py"],
    deps = [
        ":checks",
        ":declaration",
        ":linear",
        ":records",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "records",
    srcs = ["records.py"],
    deps = [
        ":declaration",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "dynamic",
    srcs = ["dynamic.py"],
    deps = [
        ":checks",
        ":declaration",
    ],
)
