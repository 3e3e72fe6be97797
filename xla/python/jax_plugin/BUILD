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
    deps = [
        "//xla/backends/common/library:ffi",
        "//xla/hlo:element_type",
        "//xla/pjrt/ffi:_registry",
        "//xla/pjrt/ffi:handlers",
        "//xla/python:_runtime",
    ],
)

py_library(
    name = "internals",
    srcs = ["internals.py"],
    deps = [
        "//xla/pjrt/ffi:handlers",
        "//xla/python:custom_calls",
    ],
)

py_library(
    name = "startup",
    srcs = ["startup.py"],
    deps = [
        ":callbacks",
        ":forks",
        ":internals",
        ":partitioning",
        "//xla/backends/common/library:ffi",
        "//xla/python:custom_calls",
        "//xla/python:distributed",
        "//xla/python:gpu_client",
        "//xla/python:plugin_compiler",
        "//xla/service:cpu",
        "//xla/service:flags",
        "//xla/service:gpu",
    ],
)

py_library(
    name = "partitioning",
    srcs = ["partitioning.py"],
    deps = [
        ":internals",
        "//xla:xla_data_proto_py",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/python:stablehlo",
        "//xla/spmd:hosted",
    ],
)

py_library(
    name = "forks",
    srcs = ["forks.py"],
    deps = [":internals"],
)
