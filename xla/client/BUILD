load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:client"])

py_library(
    name = "computation",
    srcs = ["computation.py"],
    deps = [
        ":lazy",
        ":shape",
        "//xla/hlo:cost",
        "//xla/hlo:graphviz",
        "//xla/hlo:ir",
        "//xla/hlo:parser",
        "//xla/hlo:printer",
    ],
)

py_library(
    name = "lazy",
    srcs = ["lazy.py"],
    deps = [
        "//xla/hlo:proto",
        "//xla/hlo:value_proto",
    ],
)

py_library(
    name = "shape",
    srcs = ["shape.py"],
    deps = [
        ":lazy",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:shape_text",
    ],
)
