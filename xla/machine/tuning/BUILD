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
        ":decompositions",
        ":gpu",
        ":passes",
    ],
)

py_library(
    name = "cpu",
    srcs = ["cpu.py"],
    deps = [
        ":attention",
        ":dense",
        ":scatters",
        ":sharing",
    ],
)

py_library(
    name = "gpu",
    srcs = ["gpu.py"],
)

py_library(
    name = "dense",
    srcs = ["dense.py"],
)

py_library(
    name = "decompositions",
    srcs = ["decompositions.py"],
)

py_library(
    name = "scatters",
    srcs = ["scatters.py"],
)

py_library(
    name = "sharing",
    srcs = ["sharing.py"],
)

py_library(
    name = "attention",
    srcs = ["attention.py"],
)
