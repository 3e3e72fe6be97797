load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "init",
    srcs = ["__init__.py"],
    deps = [":recording"],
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
