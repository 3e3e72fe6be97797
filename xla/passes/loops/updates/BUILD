load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "inner_sums",
    srcs = ["inner_sums.py"],
    deps = [
        ":patches",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:regions",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "negative_zeros",
    srcs = ["negative_zeros.py"],
    deps = [
        ":patches",
        ":places",
        ":zero_signs",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:patterns",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "patches",
    srcs = ["patches.py"],
    deps = [
        ":places",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/passes/analysis:patterns",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "places",
    srcs = ["places.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "selects",
    srcs = ["selects.py"],
    deps = [
        ":places",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:roles",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "sparse_sums",
    srcs = ["sparse_sums.py"],
    deps = [
        ":patches",
        ":zero_signs",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "zero_signs",
    srcs = ["zero_signs.py"],
    deps = [
        ":places",
        "//xla/hlo:ir",
        "//xla/passes/analysis:numbering",
    ],
)
