load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:machine"])

py_library(
    name = "description",
    srcs = ["description.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/machine/tuning",
    ],
)

py_library(
    name = "op_costs",
    srcs = ["op_costs.py"],
    deps = ["//xla/hlo:element_type"],
)
