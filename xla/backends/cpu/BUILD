load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:cpu_backend"])

py_library(
    name = "host",
    srcs = ["host.py"],
    deps = ["//xla/machine:description"],
)

py_test(
    name = "host_test",
    srcs = ["host_test.py"],
    deps = [":host"],
)

py_library(
    name = "jit",
    srcs = ["jit.py"],
    deps = [
        ":elf",
        "//xla/backends/common:llvm_driver",
    ],
)

py_test(
    name = "jit_test",
    srcs = ["jit_test.py"],
    deps = [
        ":host",
        ":jit",
        "//xla/backends/common:llvm_driver",
    ],
)

py_library(
    name = "abi",
    srcs = ["abi.py"],
    deps = [
        "//xla/backends/common/library:call",
        "//xla/codegen/llvm:builder",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "compiler",
    srcs = ["compiler.py"],
    deps = [
        ":abi",
        ":computation_emitter",
        ":frame",
        ":host",
        ":measure",
        ":pipeline",
        ":program",
        ":sharing",
        ":symbols",
        "//xla/backends/common:llvm_driver",
        "//xla/backends/common:plan_walker",
        "//xla/codegen:arena",
        "//xla/codegen:buffer_plan",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:pieces",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/machine:description",
        "//xla/passes:options",
        "//xla/passes:runner",
        "//xla/passes/fusion:nesting",
    ],
)

py_library(
    name = "computation_emitter",
    srcs = ["computation_emitter.py"],
    deps = [
        ":abi",
        ":epilogues",
        ":frame",
        ":kernel_emitter",
        ":register_ops",
        ":sharing",
        ":small_kernels",
        ":symbols",
        "//xla/backends/common:plan_walker",
        "//xla/backends/cpu/library:dispatch",
        "//xla/backends/cpu/library:sliced",
        "//xla/codegen:buffer_plan",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/passes/analysis:loops",
        "//xla/passes/fusion:combiner",
        "//xla/passes/fusion:nesting",
        "//xla/passes/fusion:roles",
    ],
)

py_library(
    name = "frame",
    srcs = ["frame.py"],
    deps = [
        ":abi",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:registers",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "kernel_emitter",
    srcs = ["kernel_emitter.py"],
    deps = [
        ":abi",
        ":nest_emitter",
        ":schedule",
        ":sharing",
        ":tiling",
        "//xla/backends/cpu/library:dispatch",
        "//xla/backends/cpu/library:product_tiles",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:scopes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "nest_emitter",
    srcs = ["nest_emitter.py"],
    deps = [
        ":schedule",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:evaluator",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:running_total",
        "//xla/codegen/llvm:scopes",
        "//xla/codegen/llvm:vectors",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "pipeline",
    srcs = ["pipeline.py"],
    deps = [
        ":epilogues",
        ":products",
        ":sharing",
        "//xla/backends/common/library:flat_calls",
        "//xla/backends/cpu/library:attention",
        "//xla/backends/cpu/library:dispatch",
        "//xla/backends/cpu/library:product_tiles",
        "//xla/backends/cpu/library:sliced",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/machine:description",
        "//xla/passes:options",
        "//xla/passes:pipeline",
        "//xla/passes:runner",
        "//xla/passes/attention",
        "//xla/passes/fusion:barriers",
        "//xla/passes/fusion:concatenates",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/fusion:nesting",
        "//xla/passes/fusion:ordering",
        "//xla/passes/fusion:outlining",
        "//xla/passes/fusion:reduction_trees",
        "//xla/passes/fusion:scan_blocks",
        "//xla/passes/fusion:scatter_parts",
        "//xla/passes/fusion:shared_products",
        "//xla/passes/fusion:straight_line",
        "//xla/passes/fusion:tile_fusion",
        "//xla/passes/simplify:unused_vectors",
    ],
)

py_library(
    name = "products",
    srcs = ["products.py"],
    deps = [
        "//xla/backends/cpu/library:dense_plan",
        "//xla/backends/cpu/library:dispatch",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes:rewrite",
        "//xla/passes/fusion:dots",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:straight_line",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "program",
    srcs = ["program.py"],
)

py_library(
    name = "register_ops",
    srcs = ["register_ops.py"],
    deps = [
        ":frame",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:elementwise",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:registers",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo/ops:records",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "schedule",
    srcs = ["schedule.py"],
    deps = [
        ":loop_costs",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:vectors",
        "//xla/hlo:sizes",
        "//xla/machine:description",
        "//xla/passes/fusion:reduction_trees",
    ],
)

py_library(
    name = "symbols",
    srcs = ["symbols.py"],
    deps = [
        ":abi",
        ":epilogues",
        ":frame",
        ":kernel_emitter",
        ":probes",
        ":scatter_emitter",
        ":sized_kernels",
        "//xla/backends/common:lowered",
        "//xla/backends/common/library:call",
        "//xla/backends/cpu/library:dispatch",
        "//xla/codegen:buffer_plan",
        "//xla/codegen:kernel",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:ir",
        "//xla/hlo:symbolic",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "tiling",
    srcs = ["tiling.py"],
    deps = [
        ":abi",
        ":schedule",
        "//xla/backends/cpu/library:product_tiles",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/machine:description",
        "//xla/passes/fusion:tile_fusion",
    ],
)

py_library(
    name = "loop_costs",
    srcs = ["loop_costs.py"],
    deps = [
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:accesses",
        "//xla/codegen/llvm:vectors",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
        "//xla/machine:description",
        "//xla/machine:op_costs",
    ],
)

py_library(
    name = "elf",
    srcs = ["elf.py"],
)

py_library(
    name = "line_table",
    srcs = ["line_table.py"],
    deps = [
        ":elf",
        ":program",
        "//xla/codegen/llvm:builder",
    ],
)

py_library(
    name = "probes",
    srcs = ["probes.py"],
    deps = [
        ":abi",
        ":frame",
        ":line_table",
        ":program",
        "//xla/codegen/llvm:builder",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "epilogues",
    srcs = ["epilogues.py"],
    deps = [
        "//xla/backends/cpu/library:dispatch",
        "//xla/codegen:arena",
        "//xla/codegen:kernel",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/analysis:patterns",
        "//xla/passes/fusion:locality",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/simplify:dead_code",
    ],
)

py_library(
    name = "scatter_emitter",
    srcs = ["scatter_emitter.py"],
    deps = [
        ":abi",
        ":kernel_emitter",
        ":nest_emitter",
        ":schedule",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:evaluator",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:scopes",
        "//xla/codegen/llvm:set_bits",
        "//xla/codegen/llvm:vectors",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/machine:description",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "sharing",
    srcs = ["sharing.py"],
    deps = [
        "//xla/backends/cpu/library:dispatch",
        "//xla/backends/cpu/library:product_tiles",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
        "//xla/passes/fusion:grouping",
        "//xla/passes/fusion:loop_fusion",
        "//xla/passes/fusion:roles",
        "//xla/passes/fusion:tile_fusion",
    ],
)

py_library(
    name = "small_kernels",
    srcs = ["small_kernels.py"],
    deps = [
        ":abi",
        ":frame",
        ":kernel_emitter",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "measure",
    srcs = ["measure.py"],
    deps = [
        ":program",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/hlo:ir",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
    ],
)

py_library(
    name = "sized_kernels",
    srcs = ["sized_kernels.py"],
    deps = [
        ":abi",
        ":kernel_emitter",
        ":nest_emitter",
        ":schedule",
        "//xla/codegen:index",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:scopes",
        "//xla/hlo:element_type",
        "//xla/hlo:sizes",
    ],
)
