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
    ],
)

py_library(
    name = "barriers",
    srcs = ["barriers.py"],
    deps = [
        ":rewrite",
        "//xla/hlo:ir",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:shared_products",
    ],
)

py_library(
    name = "conditionals",
    srcs = ["conditionals.py"],
    deps = [
        ":dead_code",
        ":numbering",
        ":regions",
        ":rewrite",
        ":terms",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "dead_code",
    srcs = ["dead_code.py"],
    deps = [
        ":rewrite",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "dead_results",
    srcs = ["dead_results.py"],
    deps = [
        ":dead_code",
        ":loops",
        ":regions",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "empty_arrays",
    srcs = ["empty_arrays.py"],
    deps = [
        ":dead_code",
        ":numbering",
        ":rewrite",
        ":scalars",
        ":terms",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "flatten",
    srcs = ["flatten.py"],
    deps = [
        ":dead_code",
        ":rewrite",
        ":scalars",
        ":terms",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/hlo:verifier",
    ],
)

py_library(
    name = "loop_carries",
    srcs = ["loop_carries.py"],
    deps = [
        ":dead_code",
        ":loops",
        ":numbering",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "loop_dots",
    srcs = ["loop_dots.py"],
    deps = [
        ":dead_code",
        ":loops",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "loop_hoisting",
    srcs = ["loop_hoisting.py"],
    deps = [
        ":dead_code",
        ":loops",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "loop_stacks",
    srcs = ["loop_stacks.py"],
    deps = [
        ":dead_code",
        ":loops",
        ":terms",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "loop_unrolling",
    srcs = ["loop_unrolling.py"],
    deps = [
        ":loops",
        ":numbering",
        ":regions",
        ":rewrite",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "loops",
    srcs = ["loops.py"],
    deps = [
        ":numbering",
        ":regions",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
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
    name = "partial_sorts",
    srcs = ["partial_sorts.py"],
    deps = [
        ":dead_code",
        ":rewrite",
        ":scalars",
        ":terms",
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":conditionals",
        ":dead_results",
        ":empty_arrays",
        ":flatten",
        ":loop_broadcasts",
        ":loop_carries",
        ":loop_dots",
        ":loop_hoisting",
        ":loop_stacks",
        ":loop_unrolling",
        ":options",
        ":partial_sorts",
        ":runner",
        ":transposed_products",
        "//xla/hlo:ir",
        "//xla/passes/expand",
        "//xla/passes/expand:collectives",
        "//xla/passes/expand:composites",
        "//xla/passes/expand:exchanges",
        "//xla/passes/expand:layouts",
        "//xla/passes/simplify",
        "//xla/passes/updates:inner_sums",
        "//xla/passes/updates:negative_zeros",
        "//xla/passes/updates:selects",
        "//xla/passes/updates:sparse_sums",
    ],
)

py_library(
    name = "regions",
    srcs = ["regions.py"],
    deps = [
        ":dead_code",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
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
        "//xla/hlo:printer",
        "//xla/hlo:verifier",
    ],
)

py_library(
    name = "scalars",
    srcs = ["scalars.py"],
    deps = [
        ":numbering",
        ":terms",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "terms",
    srcs = ["terms.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "transposed_products",
    srcs = ["transposed_products.py"],
    deps = [
        ":dead_code",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
    ],
)

py_test(
    name = "equivalence_test",
    srcs = ["equivalence_test.py"],
    deps = [
        ":options",
        ":pipeline",
        ":terms",
        ":testing",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:printer",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "loop_broadcasts",
    srcs = ["loop_broadcasts.py"],
    deps = [
        ":dead_code",
        ":loops",
        ":rewrite",
        ":terms",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "testing",
    srcs = ["testing.py"],
    deps = [
        ":flatten",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:parser",
        "//xla/hlo:printer",
        "//xla/hlo:shape",
        "//xla/hlo:verifier",
        "//xla/interpreter:evaluator",
        "//xla/passes/expand:core",
        "//xla/passes/simplify",
    ],
)

py_test(
    name = "conditionals_test",
    srcs = ["conditionals_test.py"],
    deps = [
        ":conditionals",
        ":testing",
        "//xla/passes/simplify",
        "//xla/passes/updates:selects",
    ],
)

py_test(
    name = "dead_results_test",
    srcs = ["dead_results_test.py"],
    deps = [
        ":dead_results",
        ":testing",
    ],
)

py_test(
    name = "empty_arrays_test",
    srcs = ["empty_arrays_test.py"],
    deps = [
        ":empty_arrays",
        ":testing",
    ],
)

py_test(
    name = "flatten_test",
    srcs = ["flatten_test.py"],
    deps = [
        ":flatten",
        ":testing",
        "//xla/hlo:attributes",
        "//xla/hlo:printer",
    ],
)

py_test(
    name = "loop_broadcasts_test",
    srcs = ["loop_broadcasts_test.py"],
    deps = [
        ":loop_broadcasts",
        ":testing",
    ],
)

py_test(
    name = "loop_carries_test",
    srcs = ["loop_carries_test.py"],
    deps = [
        ":loop_carries",
        ":testing",
    ],
)

py_test(
    name = "loop_dots_test",
    srcs = ["loop_dots_test.py"],
    deps = [
        ":loop_dots",
        ":loop_hoisting",
        ":testing",
    ],
)

py_test(
    name = "loop_hoisting_test",
    srcs = ["loop_hoisting_test.py"],
    deps = [
        ":loop_hoisting",
        ":testing",
    ],
)

py_test(
    name = "loop_stacks_test",
    srcs = ["loop_stacks_test.py"],
    deps = [
        ":loop_stacks",
        ":testing",
    ],
)

py_test(
    name = "loop_unrolling_test",
    srcs = ["loop_unrolling_test.py"],
    deps = [
        ":flatten",
        ":loop_unrolling",
        ":testing",
        "//xla/passes/simplify",
    ],
)

py_test(
    name = "loops_test",
    srcs = ["loops_test.py"],
    deps = [
        ":flatten",
        ":loops",
        ":testing",
    ],
)

py_test(
    name = "partial_sorts_test",
    srcs = ["partial_sorts_test.py"],
    deps = [
        ":partial_sorts",
        ":testing",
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
        ":terms",
        ":testing",
    ],
)

py_test(
    name = "runner_test",
    srcs = ["runner_test.py"],
    deps = [
        ":options",
        ":rewrite",
        ":runner",
        ":terms",
        ":testing",
    ],
)

py_test(
    name = "transposed_products_test",
    srcs = ["transposed_products_test.py"],
    deps = [
        ":testing",
        ":transposed_products",
    ],
)
