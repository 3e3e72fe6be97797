load("//tools:defs.bzl", "cc_core_library", "cc_library")

package(default_visibility = ["//tools/layers:runtime"])

cc_core_library(
    name = "core",
    deps = [
        "//framework/core:standard_ops",
        "//profiler/lib:memory_events",
        "//profiler/lib:profiler_session",
        "//profiler/lib:traceme",
        "//xla/kernels:abi",
        "//xla/kernels/dense",
        "//xla/kernels/fft",
        "//xla/kernels/lapack:small",
        "//xla/kernels/sort",
        "//xla/pjrt/cpu:client",
        "//xla/pjrt/cpu:runtime_calls",
        "//xla/pjrt/distributed:mpi_network",
        "//xla/pjrt/gpu:client",
        "//xla/pjrt/gpu/libraries",
    ],
)

cc_library(
    name = "executable_run_options",
    hdrs = ["executable_run_options.h"],
    deps = ["//xla/pjrt/ffi:run"],
)

cc_library(
    name = "pjrt_executable",
    srcs = ["pjrt_executable.cc"],
    hdrs = ["pjrt_executable.h"],
    deps = [
        "//third_party:absl",
        "//xla/service:hlo_module",
    ],
)

cc_library(
    name = "pjrt_client",
    srcs = ["pjrt_client.cc"],
    hdrs = [
        "pjrt_client.h",
        "remote_device.h",
    ],
    deps = [
        ":executable_run_options",
        ":pjrt_executable",
        "//third_party:absl",
        "//xla/service:array_shape",
        "//xla/service:compiler",
    ],
)
