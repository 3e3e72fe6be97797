load("//tools/rules:entry_points.bzl", "entry_points")
load("//tools/rules:wheel.bzl", "py_wheel")

exports_files(["pyproject.toml"])

py_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    readme = "README.md",
    deps = [
        "//cli:main",
        "//framework:init",
        "//profiler:init",
        "//profiler/internal:_pywrap_profiler_plugin",
        "//profiler/rpc:server",
        "//xla/python:xla_client",
        "//xla/python/jax_plugin:entry_point",
    ],
)

entry_points(
    name = "entry_points",
    visibility = ["//tools/layers:top"],
    deps = ["//xla/python/jax_plugin:entry_point"],
)
