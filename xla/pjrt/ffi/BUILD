load("//tools:defs.bzl", "cc_library", "py_library", "pybind_extension")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "run",
    hdrs = ["run.h"],
)

cc_library(
    name = "ffi",
    srcs = [
        "api.cc",
        "call.cc",
        "registry.cc",
        "tasks.cc",
        "tasks.h",
    ],
    hdrs = [
        "api.h",
        "call.h",
        "registry.h",
    ],
    deps = [
        "//third_party:absl",
        "//third_party:pjrt_c_api",
        "//xla/kernels:threads",
        "//xla/kernels/records:host_calls_cc",
        "//xla/pjrt/common:replica",
    ],
)

pybind_extension(
    name = "_registry",
    srcs = ["_registry.cc"],
    deps = [":ffi"],
)

py_library(
    name = "handlers",
    srcs = ["handlers.py"],
    deps = [":_registry"],
)
