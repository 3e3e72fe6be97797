load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:machine"])

py_library(
    name = "passes",
    srcs = ["passes.py"],
)

py_library(
    name = "tuning",
    srcs = ["tuning.py"],
    deps = [
        ":cpu",
        ":gpu",
        ":passes",
    ],
)

py_library(
    name = "cpu",
    srcs = ["cpu.py"],
    deps = [":attention"],
)

py_library(
    name = "gpu",
    srcs = ["gpu.py"],
)

py_library(
    name = "attention",
    srcs = ["attention.py"],
)
