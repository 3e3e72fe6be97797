load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:passes"])

py_library(
    name = "tiling",
    srcs = ["tiling.py"],
    deps = [
        ":splits",
        "//xla/hlo:errors",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":combining",
        ":device_emitter",
        ":graph",
        ":hosted",
        ":markers",
        ":partitioner",
        ":preparation",
        ":propagation",
        ":report",
        ":routes",
        ":signature",
        ":single_device",
        ":tiling",
        ":values",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
        "//xla/hlo:tuples",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:printer",
        "//xla/passes:options",
        "//xla/passes:rewrite",
        "//xla/passes:runner",
    ],
)

py_library(
    name = "report",
    srcs = ["report.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "combining",
    srcs = ["combining.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/passes/analysis:numbering",
    ],
)

py_library(
    name = "device_emitter",
    srcs = ["device_emitter.py"],
    deps = [
        ":splits",
        ":tiling",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "factors",
    srcs = ["factors.py"],
    deps = [
        ":splits",
        ":tiling",
    ],
)

py_library(
    name = "graph",
    srcs = ["graph.py"],
    deps = [
        ":factors",
        ":markers",
        ":routes",
        ":splits",
        ":tiling",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/passes/analysis:regions",
        "//xla/spmd/ops:table",
    ],
)

py_library(
    name = "halos",
    srcs = ["halos.py"],
    deps = [
        ":device_emitter",
        ":splits",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "markers",
    srcs = ["markers.py"],
    deps = [
        ":hosted",
        ":shardy",
        ":splits",
        ":tiling",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo:tuples",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "partitioner",
    srcs = ["partitioner.py"],
    deps = [
        ":device_emitter",
        ":graph",
        ":hosted",
        ":markers",
        ":planning",
        ":report",
        ":routes",
        ":single_device",
        ":splits",
        ":sums",
        ":tiling",
        ":values",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo:tuples",
        "//xla/passes:rewrite",
        "//xla/passes/analysis:numbering",
        "//xla/spmd/ops:reducers",
        "//xla/spmd/ops:site",
        "//xla/spmd/ops:table",
    ],
)

py_library(
    name = "planning",
    srcs = ["planning.py"],
    deps = [
        ":factors",
        ":graph",
        ":routes",
        ":splits",
        ":tiling",
        ":values",
    ],
)

py_library(
    name = "preparation",
    srcs = ["preparation.py"],
    deps = [
        ":fixed_windows",
        ":markers",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/passes/expand",
        "//xla/passes/expand:composites",
        "//xla/passes/expand:flatten",
        "//xla/passes/expand:layouts",
        "//xla/passes/expand/jaxlib_calls:table",
        "//xla/passes/simplify:dead_code",
        "//xla/passes/simplify:dead_results",
        "//xla/spmd/ops:windows",
    ],
)

py_library(
    name = "propagation",
    srcs = ["propagation.py"],
    deps = [
        ":graph",
        ":markers",
        ":splits",
        ":tiling",
    ],
)

py_library(
    name = "resharding",
    srcs = ["resharding.py"],
    deps = [
        ":device_emitter",
        ":routes",
        ":splits",
        ":tiling",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "routes",
    srcs = ["routes.py"],
    deps = [
        ":splits",
        ":tiling",
    ],
)

py_library(
    name = "shardy",
    srcs = ["shardy.py"],
    deps = [
        ":splits",
        ":tiling",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "signature",
    srcs = ["signature.py"],
    deps = [
        ":graph",
        ":markers",
        ":shardy",
        ":splits",
        ":tiling",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo/ops:checks",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "single_device",
    srcs = ["single_device.py"],
    deps = [
        ":device_emitter",
        ":markers",
        ":splits",
        ":tiling",
        ":values",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
    ],
)

py_library(
    name = "splits",
    srcs = ["splits.py"],
)

py_library(
    name = "sums",
    srcs = ["sums.py"],
    deps = [
        ":device_emitter",
        ":graph",
        ":planning",
        ":routes",
        ":splits",
        ":tiling",
        ":values",
        "//xla/hlo:ir",
        "//xla/spmd/ops:reducers",
    ],
)

py_library(
    name = "values",
    srcs = ["values.py"],
    deps = [
        ":device_emitter",
        ":resharding",
        ":routes",
        ":splits",
        ":tiling",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/spmd/ops:reducers",
    ],
)

py_library(
    name = "fixed_windows",
    srcs = ["fixed_windows.py"],
    deps = [
        ":markers",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo/ops:records",
        "//xla/interpreter:evaluator",
        "//xla/passes/analysis:numbering",
        "//xla/passes/analysis:scalars",
    ],
)

py_test(
    name = "pipeline_test",
    srcs = ["pipeline_test.py"],
    deps = [
        ":pipeline",
        ":report",
        ":testing",
        "//xla/hlo:errors",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:proto",
        "//xla/passes:options",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "propagation_test",
    srcs = ["propagation_test.py"],
    deps = [
        ":testing",
        "//xla/passes:testing",
    ],
)

py_test(
    name = "routes_test",
    srcs = ["routes_test.py"],
    deps = [
        ":routes",
        ":splits",
    ],
)

py_test(
    name = "splits_test",
    srcs = ["splits_test.py"],
    deps = [":splits"],
)

py_library(
    name = "testing",
    srcs = ["testing.py"],
    deps = [
        ":pipeline",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
        "//xla/passes:options",
        "//xla/passes:testing",
    ],
)

py_library(
    name = "hosted",
    srcs = ["hosted.py"],
    deps = [
        ":factors",
        ":shardy",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
    ],
)
