load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "loop_carries",
    srcs = ["loop_carries.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:numbering",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "loop_dots",
    srcs = ["loop_dots.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "loop_hoisting",
    srcs = ["loop_hoisting.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "loop_stacks",
    srcs = ["loop_stacks.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:patterns",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "loop_unrolling",
    srcs = ["loop_unrolling.py"],
    deps = [
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:regions",
    ],
)

py_library(
    name = "loop_broadcasts",
    srcs = ["loop_broadcasts.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:loops",
        "//xla/passes/simplify:dead_code",
    ],
)

py_test(
    name = "loop_broadcasts_test",
    srcs = ["loop_broadcasts_test.py"],
    deps = [
        ":loop_broadcasts",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_carries_test",
    srcs = ["loop_carries_test.py"],
    deps = [
        ":loop_carries",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_dots_test",
    srcs = ["loop_dots_test.py"],
    deps = [
        ":loop_dots",
        ":loop_hoisting",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_hoisting_test",
    srcs = ["loop_hoisting_test.py"],
    deps = [
        ":loop_hoisting",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_stacks_test",
    srcs = ["loop_stacks_test.py"],
    deps = [
        ":loop_stacks",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "loop_unrolling_test",
    srcs = ["loop_unrolling_test.py"],
    deps = [
        ":loop_unrolling",
        "//xla/passes:testing",
        "//xla/passes/expand:flatten",
        "//xla/passes/simplify",
    ],
)
