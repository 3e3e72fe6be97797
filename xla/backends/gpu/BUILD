load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:gpu_backend"])

py_library(
    name = "program",
    srcs = ["program.py"],
)

py_library(
    name = "compiler",
    srcs = ["compiler.py"],
    deps = [
        ":assembly",
        ":pipeline",
        ":planner",
        ":program",
        ":symbols",
        ":target",
        ":tasks",
        "//xla/backends/gpu/kernels:one_block",
        "//xla/backends/gpu/kernels:side_by_side",
        "//xla/codegen/llvm:builder",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/passes:options",
        "//xla/passes:runner",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":planner",
        "//xla/backends/common/library:flat_calls",
        "//xla/backends/gpu/library:dispatch",
        "//xla/backends/gpu/passes:blocking",
        "//xla/backends/gpu/passes:overwrites",
        "//xla/backends/gpu/passes:products",
        "//xla/backends/gpu/passes:recomputing",
        "//xla/backends/gpu/passes:repeating",
        "//xla/backends/gpu/passes:short_rows",
        "//xla/backends/gpu/passes:sibling_reductions",
        "//xla/backends/gpu/passes:sorting",
        "//xla/backends/gpu/passes:trip_counts",
        "//xla/hlo:ir",
        "//xla/hlo:names",
        "//xla/machine:description",
        "//xla/passes:options",
        "//xla/passes:pipeline",
        "//xla/passes:runner",
        "//xla/passes/fusion:barriers",
        "//xla/passes/fusion:concatenates",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/fusion:nesting",
        "//xla/passes/fusion:ordering",
        "//xla/passes/fusion:shared_products",
        "//xla/passes/simplify",
        "//xla/passes/simplify:unused_vectors",
    ],
)

py_library(
    name = "planner",
    srcs = ["planner.py"],
    deps = [
        ":program",
        ":symbols",
        ":tasks",
        "//xla/backends/common:plan_walker",
        "//xla/backends/gpu/kernels:one_block",
        "//xla/backends/gpu/kernels:radix",
        "//xla/backends/gpu/kernels:rows",
        "//xla/backends/gpu/library:call",
        "//xla/backends/gpu/library:dispatch",
        "//xla/backends/gpu/passes:trip_counts",
        "//xla/codegen:buffer_plan",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/passes/expand:core",
    ],
)

py_library(
    name = "symbols",
    srcs = ["symbols.py"],
    deps = [
        ":program",
        ":tasks",
        "//xla/backends/common:lowered",
        "//xla/backends/gpu/kernels:function",
        "//xla/backends/gpu/kernels:fusions",
        "//xla/backends/gpu/kernels:one_block",
        "//xla/backends/gpu/kernels:radix",
        "//xla/backends/gpu/kernels:side_by_side",
        "//xla/backends/gpu/kernels:sorts",
        "//xla/backends/gpu/library:call",
        "//xla/codegen:kernel",
        "//xla/codegen/llvm:builder",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "target",
    srcs = ["target.py"],
    deps = [
        "//xla/machine:description",
        "//xla/pjrt/gpu:_cards",
    ],
)

py_library(
    name = "tasks",
    srcs = ["tasks.py"],
    deps = [
        ":program",
        "//xla/codegen:kernel",
    ],
)

py_library(
    name = "assembly",
    srcs = ["assembly.py"],
    deps = [
        "//xla/backends/common:llvm_driver",
        "//xla/codegen/llvm:builder",
    ],
)
