load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "accumulation",
    srcs = ["accumulation.py"],
    deps = [
        ":core",
        ":formula",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "batch_norm",
    srcs = ["batch_norm.py"],
    deps = [
        ":formula",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "combining",
    srcs = ["combining.py"],
    deps = [
        ":accumulation",
        ":formula",
        ":scalar_functions",
        ":windows",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:term",
        "//xla/hlo/ops:records",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "complex_arrays",
    srcs = ["complex_arrays.py"],
    deps = [
        ":complex_math",
        ":core",
        ":scalar_functions",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:term",
        "//xla/hlo:tuples",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
        "//xla/passes/loops/updates:places",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "complex_math",
    srcs = ["complex_math.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "core",
    srcs = ["core.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "custom_calls",
    srcs = ["custom_calls.py"],
    deps = [
        ":combining",
        ":formula",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
        "//xla/passes/expand/jaxlib_calls:routine",
        "//xla/passes/expand/jaxlib_calls:table",
    ],
)

py_library(
    name = "elementwise",
    srcs = ["elementwise.py"],
    deps = [
        ":formula",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "expand",
    srcs = ["expand.py"],
    deps = [
        ":accumulation",
        ":batch_norm",
        ":combining",
        ":complex_arrays",
        ":custom_calls",
        ":elementwise",
        ":formula",
        ":random_numbers",
        ":select_and_scatter",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "formula",
    srcs = ["formula.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "layouts",
    srcs = ["layouts.py"],
    deps = [
        ":custom_calls",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "random_numbers",
    srcs = ["random_numbers.py"],
    deps = [
        ":formula",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:term",
    ],
)

py_library(
    name = "scalar_functions",
    srcs = ["scalar_functions.py"],
    deps = [
        ":core",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/interpreter:evaluator",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "select_and_scatter",
    srcs = ["select_and_scatter.py"],
    deps = [
        ":combining",
        ":formula",
        ":scalar_functions",
        ":windows",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "windows",
    srcs = ["windows.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_test(
    name = "accumulation_test",
    srcs = ["accumulation_test.py"],
    deps = [
        ":testing",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "batch_norm_test",
    srcs = ["batch_norm_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "combining_test",
    srcs = ["combining_test.py"],
    deps = [
        ":testing",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "complex_arrays_test",
    srcs = ["complex_arrays_test.py"],
    deps = [
        ":testing",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "complex_math_test",
    srcs = ["complex_math_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "custom_calls_test",
    srcs = ["custom_calls_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:errors",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "elementwise_test",
    srcs = ["elementwise_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "expand_test",
    srcs = ["expand_test.py"],
    deps = [
        ":complex_math",
        ":composites",
        ":core",
        ":expand",
        ":flatten",
        ":layouts",
        "//xla/hlo:errors",
        "//xla/hlo:op_table",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "layouts_test",
    srcs = ["layouts_test.py"],
    deps = [
        ":testing",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "random_numbers_test",
    srcs = ["random_numbers_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "select_and_scatter_test",
    srcs = ["select_and_scatter_test.py"],
    deps = [
        ":testing",
        "//xla/hlo:attributes",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.py"],
    deps = [
        ":core",
        ":expand",
        ":flatten",
        ":layouts",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:verifier",
        "//xla/interpreter:evaluator",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "collectives",
    srcs = ["collectives.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:options",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
    ],
)

py_library(
    name = "composites",
    srcs = ["composites.py"],
    deps = [
        ":dot_variants",
        ":formula",
        ":scans",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "dot_variants",
    srcs = ["dot_variants.py"],
    deps = [
        ":formula",
        ":items",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:dot_variants",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "exchanges",
    srcs = ["exchanges.py"],
    deps = [
        ":collectives",
        ":items",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/passes:options",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "items",
    srcs = ["items.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "scans",
    srcs = ["scans.py"],
    deps = [
        ":formula",
        ":items",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/passes/analysis:patterns",
    ],
)

py_library(
    name = "flatten",
    srcs = ["flatten.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/hlo:verifier",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:scalars",
        "//xla/passes/simplify:dead_code",
    ],
)

py_test(
    name = "flatten_test",
    srcs = ["flatten_test.py"],
    deps = [
        ":flatten",
        "//xla/hlo:attributes",
        "//xla/hlo/formats:printer",
        "//xla/passes:testing",
    ],
)
