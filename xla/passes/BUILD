load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "options",
    srcs = ["options.py"],
)

py_library(
    name = "rewrite",
    srcs = ["rewrite.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":options",
        ":runner",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/passes/expand",
        "//xla/passes/expand:collectives",
        "//xla/passes/expand:composites",
        "//xla/passes/expand:exchanges",
        "//xla/passes/expand:flatten",
        "//xla/passes/expand:layouts",
        "//xla/passes/loops:broadcasts",
        "//xla/passes/loops:carries",
        "//xla/passes/loops:dots",
        "//xla/passes/loops:hoisting",
        "//xla/passes/loops:pivot_loops",
        "//xla/passes/loops:stacks",
        "//xla/passes/loops:unrolling",
        "//xla/passes/loops/updates:inner_sums",
        "//xla/passes/loops/updates:negative_zeros",
        "//xla/passes/loops/updates:selects",
        "//xla/passes/loops/updates:sparse_sums",
        "//xla/passes/simplify",
        "//xla/passes/simplify:conditionals",
        "//xla/passes/simplify:dead_results",
        "//xla/passes/simplify:empty_arrays",
        "//xla/passes/simplify:one_hot_scatters",
        "//xla/passes/simplify:partial_sorts",
        "//xla/passes/simplify:transposed_products",
    ],
)

py_library(
    name = "runner",
    srcs = ["runner.py"],
    deps = [
        ":options",
        "//profiler/internal:_pywrap_traceme",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:printer",
    ],
)

py_test(
    name = "equivalence_test",
    srcs = ["equivalence_test.py"],
    deps = [
        ":options",
        ":pipeline",
        ":testing",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo/formats:printer",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "testing",
    srcs = ["testing.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
        "//xla/hlo/ops:records",
        "//xla/interpreter:evaluator",
        "//xla/machine:description",
        "//xla/machine/tuning",
        "//xla/machine/tuning:passes",
        "//xla/passes/expand:core",
        "//xla/passes/expand:flatten",
        "//xla/passes/fusion:nesting",
        "//xla/passes/simplify",
    ],
)

py_test(
    name = "pipeline_test",
    srcs = ["pipeline_test.py"],
    deps = [
        ":options",
        ":pipeline",
        ":testing",
        "//xla/interpreter:evaluator",
    ],
)

py_test(
    name = "rewrite_test",
    srcs = ["rewrite_test.py"],
    deps = [
        ":rewrite",
        ":testing",
        "//xla/hlo:emitter",
    ],
)

py_test(
    name = "runner_test",
    srcs = ["runner_test.py"],
    deps = [
        ":options",
        ":rewrite",
        ":runner",
        ":testing",
        "//xla/hlo:emitter",
    ],
)

py_library(
    name = "substitution",
    srcs = ["substitution.py"],
    deps = [
        ":rewrite",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_test(
    name = "substitution_test",
    srcs = ["substitution_test.py"],
    deps = [
        ":substitution",
        ":testing",
        "//xla/hlo:emitter",
    ],
)
