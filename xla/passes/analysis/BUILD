load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "loops",
    srcs = ["loops.py"],
    deps = [
        ":numbering",
        ":patterns",
        ":regions",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "numbering",
    srcs = ["numbering.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "regions",
    srcs = ["regions.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes:rewrite",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "scalars",
    srcs = ["scalars.py"],
    deps = [
        ":numbering",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "loops_test",
    srcs = ["loops_test.py"],
    deps = [
        ":loops",
        "//xla/passes:testing",
        "//xla/passes/expand:flatten",
    ],
)

py_library(
    name = "patterns",
    srcs = ["patterns.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "strides",
    srcs = ["strides.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "strides_test",
    srcs = ["strides_test.py"],
    deps = [
        ":strides",
        "//xla/interpreter:evaluator",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "polynomials",
    srcs = ["polynomials.py"],
    deps = ["//xla/hlo:ir"],
)
