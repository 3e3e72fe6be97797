load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:runtime"])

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
        "//base:status_macros",
        "//third_party:absl",
        "//xla/service:array_shape",
        "//xla/service:compiler",
    ],
)
