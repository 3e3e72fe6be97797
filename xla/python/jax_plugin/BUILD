load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:python"])

py_library(
    name = "entry_point",
    srcs = ["entry_point.py"],
    deps = [":startup"],
)

py_library(
    name = "callbacks",
    srcs = ["callbacks.py"],
    deps = ["//xla/python:host_callbacks"],
)

py_library(
    name = "internals",
    srcs = ["internals.py"],
    deps = [
        ":callbacks",
        ":tridiagonal",
        "//xla/hlo:proto",
        "//xla/python:host_callbacks",
        "//xla/python:stablehlo",
        "//xla/service:executable",
    ],
)

py_library(
    name = "startup",
    srcs = ["startup.py"],
    deps = [
        ":internals",
        "//xla/python:distributed",
        "//xla/python:gpu_client",
        "//xla/python:plugin_compiler",
        "//xla/service:cpu",
        "//xla/service:flags",
        "//xla/service:gpu",
    ],
)

py_library(
    name = "tridiagonal",
    srcs = ["tridiagonal.py"],
)
