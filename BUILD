load("//tools:defs.bzl", "py_library")
load("//tools/rules:entry_points.bzl", "entry_points")
load("//tools/rules:wheel.bzl", "py_wheel")

exports_files(["pyproject.toml"])

# All that the wheel holds.
py_library(
    name = "installed",
    srcs = [],
    visibility = ["//tools/layers:top"],
    deps = [
        "//cli:main",  # keep
        "//framework:init",  # keep
        "//jit:activity",  # keep
        "//jit:xla_sharding",  # keep
        "//profiler:init",  # keep
        "//profiler:model_analyzer",  # keep
        "//profiler/internal:_pywrap_profiler_plugin",  # keep
        "//profiler/rpc:server",  # keep
        "//xla/hlo:parser",  # keep
        "//xla/python:xla_client",  # keep
        "//xla/python/jax_plugin:entry_point",  # keep
    ],
)

py_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    readme = "README.md",
    visibility = ["//tools/layers:top"],
    deps = [":installed"],
)

entry_points(
    name = "entry_points",
    visibility = ["//tools/layers:top"],
    deps = ["//xla/python/jax_plugin:entry_point"],
)
