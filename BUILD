load("//tools:defs.bzl", "cc_shared_library", "py_library")
load("//tools/rules:entry_points.bzl", "entry_points")
load("//tools/rules:wheel.bzl", "py_wheel")

exports_files(["pyproject.toml"])

# Global state exists once in a process, since every extension takes it from these two libraries.
cc_shared_library(
    name = "core",
    deps = [
        "//profiler/lib:memory_events",
        "//profiler/lib:profiler_session",
        "//profiler/lib:traceme",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/kernels:entropy",
        "//xla/kernels/attention",
        "//xla/kernels/dense",
        "//xla/kernels/fft",
        "//xla/kernels/lapack:small",
        "//xla/kernels/lapack/lanes",
        "//xla/kernels/scatter",
        "//xla/kernels/sort",
        "//xla/pjrt/cpu:client",
        "//xla/pjrt/cpu:runtime_calls",
        "//xla/pjrt/distributed:mpi_network",
        "//xla/pjrt/gpu:client",
        "//xla/pjrt/gpu/libraries",
    ],
)

cc_shared_library(
    name = "framework",
    dynamic_deps = [":core"],
    deps = ["//framework/core:standard_ops"],
)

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
