load("//tools:defs.bzl", "cc_library", "py_binary", "py_library", "py_test")
load("//tools/rules:records.bzl", "cc_records")

package(default_visibility = ["//tools/layers:kernels"])

cc_library(
    name = "reading",
    hdrs = ["reading.h"],
)

cc_records(name = "collectives_cc")

cc_records(name = "gpu_cc")

cc_records(name = "host_calls_cc")

[cc_records(
    name = module + "_cc",
    namespace = "xla::" + module,
) for module in [
    "attention",
    "cudnn",
    "dense",
    "fft",
    "lapack",
    "sort",
]]

py_library(
    name = "collectives",
    srcs = ["collectives.py"],
)

py_library(
    name = "cudnn",
    srcs = ["cudnn.py"],
)

py_library(
    name = "dense",
    srcs = ["dense.py"],
)

py_library(
    name = "fft",
    srcs = ["fft.py"],
)

py_library(
    name = "gpu",
    srcs = ["gpu.py"],
)

py_binary(
    name = "header",
    srcs = ["header.py"],
)

py_library(
    name = "host_calls",
    srcs = ["host_calls.py"],
)

py_library(
    name = "lapack",
    srcs = ["lapack.py"],
)

py_library(
    name = "packing",
    srcs = ["packing.py"],
)

py_library(
    name = "sort",
    srcs = ["sort.py"],
)

py_test(
    name = "packing_test",
    srcs = ["packing_test.py"],
    deps = [
        ":collectives",
        ":dense",
        ":gpu",
        ":host_calls",
        ":packing",
    ],
)

py_library(
    name = "attention",
    srcs = ["attention.py"],
)
