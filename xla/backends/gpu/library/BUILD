load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "dispatch",
    srcs = ["dispatch.py"],
    deps = [
        "//xla/backends/gpu:program",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
    ],
)
