load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "advice",
    srcs = ["advice.py"],
    deps = [
        ":figures",
        ":outputs",
        "//framework/api:run_metadata",
    ],
)

py_library(
    name = "figures",
    srcs = ["figures.py"],
    deps = [
        ":options",
        "//framework/api:graph",
        "//framework/api:run_metadata",
        "//framework/api:tracebacks",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//profiler/internal:flops_registry",
    ],
)

py_library(
    name = "options",
    srcs = ["options.py"],
)

py_library(
    name = "outputs",
    srcs = ["outputs.py"],
    deps = [
        ":figures",
        ":options",
        ":views",
        "//xla/python:pprof",
        "//xla/python:traceback",
    ],
)

py_library(
    name = "views",
    srcs = ["views.py"],
    deps = [
        ":figures",
        ":options",
    ],
)
