load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "init",
    srcs = ["__init__.py"],
    deps = [
        ":recording",
        "//profiler/rpc:server",  # keep
    ],
)

py_library(
    name = "recording",
    srcs = ["recording.py"],
    visibility = ["//tools/layers:tracing"],
    deps = [
        "//profiler/internal:_pywrap_profiler",
        "//profiler/internal:_pywrap_traceme",
    ],
)

py_library(
    name = "model_analyzer",
    srcs = ["model_analyzer.py"],
    deps = [
        ":option_builder",
        "//framework/api:graph",
        "//framework/api:run_metadata",
        "//framework/core:defs",
        "//profiler/analysis:advice",
        "//profiler/analysis:figures",
        "//profiler/analysis:options",
        "//profiler/analysis:outputs",
        "//profiler/analysis:views",
    ],
)

py_library(
    name = "option_builder",
    srcs = ["option_builder.py"],
    deps = ["//profiler/analysis:options"],
)
