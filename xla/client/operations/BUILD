load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:client"])

py_library(
    name = "collective",
    srcs = ["collective.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/client:shape",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:shape",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "linear",
    srcs = ["linear.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:decompositions",
        "//xla/client:records",
        "//xla/client:shape",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:op_table",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "movement",
    srcs = ["movement.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "recording",
    srcs = ["recording.py"],
    deps = [
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "reduction",
    srcs = ["reduction.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "special",
    srcs = ["special.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client/special:functions",
        "//xla/client/special:incomplete",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "structure",
    srcs = ["structure.py"],
    deps = [
        ":recording",
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/client:shape",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)
