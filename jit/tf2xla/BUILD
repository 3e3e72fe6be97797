load("//tools:defs.bzl", "cc_library", "py_library", "py_test")

package(default_visibility = ["//tools/layers:jit"])

py_library(
    name = "compiler",
    srcs = ["compiler.py"],
    deps = [
        ":checks",
        ":context",
        ":example_run",
        ":functions",
        ":guarded_updates",
        ":ops",
        ":partitioning",
        ":symbolic_context",
        ":values",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/passes:rewrite",
    ],
)

py_library(
    name = "analysis",
    srcs = ["analysis.py"],
    deps = [
        ":constants",
        ":context",
        ":functions",
        ":ops",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "context",
    srcs = ["context.py"],
    deps = [
        ":checks",
        ":example_run",
        ":functions",
        ":known_values",
        ":shardings",
        ":values",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
        "//xla/hlo:sizes",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "fallback",
    srcs = ["fallback.py"],
    deps = [
        ":checks",
        ":context",
        ":functions",
        ":ops",
        ":values",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:ir",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "functions",
    srcs = ["functions.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "ops",
    srcs = ["ops.py"],
    deps = [
        "//jit/tf2xla/lowerings:activations",
        "//jit/tf2xla/lowerings:arithmetic",
        "//jit/tf2xla/lowerings:blocks",
        "//jit/tf2xla/lowerings:colors",
        "//jit/tf2xla/lowerings:control_flow",
        "//jit/tf2xla/lowerings:convolutions",
        "//jit/tf2xla/lowerings:fourier",
        "//jit/tf2xla/lowerings:host",
        "//jit/tf2xla/lowerings:host_text",
        "//jit/tf2xla/lowerings:images",
        "//jit/tf2xla/lowerings:indexing",
        "//jit/tf2xla/lowerings:lists",
        "//jit/tf2xla/lowerings:matrices",
        "//jit/tf2xla/lowerings:normalization",
        "//jit/tf2xla/lowerings:pooling",
        "//jit/tf2xla/lowerings:products",
        "//jit/tf2xla/lowerings:quantization",
        "//jit/tf2xla/lowerings:random_numbers",
        "//jit/tf2xla/lowerings:reductions",
        "//jit/tf2xla/lowerings:searching",
        "//jit/tf2xla/lowerings:segments",
        "//jit/tf2xla/lowerings:shapes",
        "//jit/tf2xla/lowerings:sharding",
        "//jit/tf2xla/lowerings:slicing",
        "//jit/tf2xla/lowerings:solvers",
        "//jit/tf2xla/lowerings:special",
        "//jit/tf2xla/lowerings:structure",
        "//jit/tf2xla/lowerings:variables",
        "//jit/tf2xla/shape_rules:arrays",
        "//jit/tf2xla/shape_rules:networks",
        "//jit/tf2xla/shape_rules:numeric",
    ],
)

py_library(
    name = "registry",
    srcs = ["registry.py"],
    deps = [
        ":context",
        ":shape_inference",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "shape_inference",
    srcs = ["shape_inference.py"],
    deps = [
        ":context",
        ":example_run",
        ":functions",
        ":known_values",
        ":partial_shapes",
        ":values",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "values",
    srcs = ["values.py"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

cc_library(
    name = "xla_compiler",
    srcs = ["xla_compiler.cc"],
    hdrs = ["xla_compiler.h"],
    deps = [
        "//framework/core:framework",
        "//third_party:absl",
    ],
)

cc_library(
    name = "python_bridge",
    srcs = ["python_bridge.cc"],
    hdrs = [
        "python_bridge.h",
        "python_values.h",
    ],
    deps = [
        ":xla_compiler",
        "//base:status_macros",
        "//framework/core:framework",
        "//framework/python:convert",
        "//jit/kernels:background_compiler",
        "//xla/python:gil",
    ],
)

py_library(
    name = "bridge",
    srcs = ["bridge.py"],
    deps = [
        ":analysis",
        ":compiler",
        ":fallback",
        ":symbolic_compiler",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/backends/common:llvm_driver",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/python:platforms",
        "//xla/service:cache_entries",
        "//xla/service:cpu",
        "//xla/service:disk_cache",
        "//xla/service:executable",
        "//xla/service:stored_form",
    ],
)

py_test(
    name = "ops_test",
    srcs = ["ops_test.py"],
    deps = [
        ":analysis",
        ":compiler",
        ":context",
        ":fallback",
        ":partial_shapes",
        ":shape_inference",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:cases",
        "//jit/tf2xla/testing:static_shapes",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:proto",
        "//xla/interpreter:evaluator",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "constants",
    srcs = ["constants.py"],
    deps = [
        ":functions",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_test(
    name = "analysis_test",
    srcs = ["analysis_test.py"],
    deps = [
        ":analysis",
        "//framework/core:defs",
        "//jit/tf2xla/testing:functions",
    ],
)

py_test(
    name = "compiler_test",
    srcs = ["compiler_test.py"],
    deps = [
        ":compiler",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:functions",
        "//xla/hlo:attributes",
        "//xla/hlo:verifier",
        "//xla/interpreter:evaluator",
    ],
)

py_test(
    name = "fallback_test",
    srcs = ["fallback_test.py"],
    deps = [
        ":fallback",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
    ],
)

py_test(
    name = "shape_inference_test",
    srcs = ["shape_inference_test.py"],
    deps = [
        ":ops",
        "//framework/core:defs",
        "//framework/core:op_defs",
    ],
)

py_library(
    name = "partitioning",
    srcs = ["partitioning.py"],
    deps = [
        ":shardings",
        "//framework/core:op_defs",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/passes:rewrite",
        "//xla/service:flags",
        "//xla/spmd:pipeline",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "shardings",
    srcs = ["shardings.py"],
    deps = [
        "//framework/core:op_defs",
        "//xla:xla_data_proto_py",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "checks",
    srcs = ["checks.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "guarded_updates",
    srcs = ["guarded_updates.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "partial_shapes",
    srcs = ["partial_shapes.py"],
    deps = ["//framework/core:defs"],
)

py_test(
    name = "checks_test",
    srcs = ["checks_test.py"],
    deps = [
        ":compiler",
        "//framework/core:defs",
        "//jit/tf2xla/testing:functions",
        "//xla/hlo:verifier",
        "//xla/passes:options",
        "//xla/passes:pipeline",
    ],
)

py_library(
    name = "example_run",
    srcs = ["example_run.py"],
    deps = ["//xla/hlo:sizes"],
)

py_library(
    name = "graph_module",
    srcs = ["graph_module.py"],
    deps = [
        ":compiler",
        ":symbolic_compiler",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "known_values",
    srcs = ["known_values.py"],
    deps = [
        ":example_run",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "matching",
    srcs = ["matching.py"],
    deps = [
        ":example_run",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "symbolic_compiler",
    srcs = ["symbolic_compiler.py"],
    deps = [
        ":compiler",
        ":example_run",
        ":known_values",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//xla/hlo:sizes",
    ],
)

py_test(
    name = "symbolic_compiler_test",
    srcs = ["symbolic_compiler_test.py"],
    deps = [
        ":analysis",
        ":compiler",
        ":symbolic_compiler",
        "//framework/core:op_defs",
        "//jit/tf2xla/lowerings:arithmetic",
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:cases",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/interpreter:evaluator",
    ],
)

py_test(
    name = "graph_module_test",
    srcs = ["graph_module_test.py"],
    deps = [
        ":graph_module",
        "//framework/core:op_defs",
        "//jit/tf2xla/testing:case",
        "//xla/hlo:symbolic",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "symbolic_context",
    srcs = ["symbolic_context.py"],
    deps = [
        ":checks",
        ":context",
        ":example_run",
        ":functions",
        ":known_values",
        ":matching",
        ":values",
        "//framework/core:defs",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
    ],
)
