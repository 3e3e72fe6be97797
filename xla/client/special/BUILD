load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:client"])

py_library(
    name = "expression",
    srcs = ["expression.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_binary(
    name = "fits",
    srcs = ["fits.py"],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [
        ":expression",
        ":tables",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "incomplete",
    srcs = ["incomplete.py"],
    deps = [
        ":expression",
        ":functions",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "tables",
    srcs = ["tables.py"],
)

py_test(
    name = "fits_test",
    srcs = ["fits_test.py"],
    deps = [
        ":fits",
        ":tables",
    ],
)

py_library(
    name = "pairs",
    srcs = ["pairs.py"],
    deps = [
        ":expression",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "precise_gamma",
    srcs = ["precise_gamma.py"],
    deps = [
        ":functions",
        ":pairs",
        "//xla/hlo:term",
    ],
)
