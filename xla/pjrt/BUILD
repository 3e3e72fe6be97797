load("//tools:defs.bzl", "cc_core_library")

package(default_visibility = ["//tools/layers:runtime"])

cc_core_library(
    name = "core",
    deps = [
        "//xla/pjrt/cpu:abi",
        "//xla/pjrt/cpu/dense",
        "//xla/pjrt/cpu/fft",
        "//xla/pjrt/cpu/lapack",
    ],
)
