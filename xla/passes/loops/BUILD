load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "carries",
    srcs = ["carries.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:numbering",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "dots",
    srcs = ["dots.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "hoisting",
    srcs = ["hoisting.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "stacks",
    srcs = ["stacks.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:patterns",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "unrolling",
    srcs = ["unrolling.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/machine:description",
        "//xla/machine/tuning:passes",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:regions",
    ],
)

py_library(
    name = "broadcasts",
    srcs = ["broadcasts.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_test(
    name = "broadcasts_test",
    srcs = ["broadcasts_test.py"],
    deps = [
        ":broadcasts",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "carries_test",
    srcs = ["carries_test.py"],
    deps = [
        ":carries",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "dots_test",
    srcs = ["dots_test.py"],
    deps = [
        ":dots",
        ":hoisting",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "hoisting_test",
    srcs = ["hoisting_test.py"],
    deps = [
        ":hoisting",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "stacks_test",
    srcs = ["stacks_test.py"],
    deps = [
        ":stacks",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "unrolling_test",
    srcs = ["unrolling_test.py"],
    deps = [
        ":unrolling",
        "//xla/passes:testing",
        "//xla/passes/expand:flatten",
        "//xla/passes/simplify",
    ],
)

py_library(
    name = "pivot_loops",
    srcs = ["pivot_loops.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:op_table",
        "//xla/hlo/ops:records",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:patterns",
        "//xla/passes/simplify:dead_code",
    ],
)
