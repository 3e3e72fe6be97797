load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:gpu_backend"])

py_library(
    name = "function",
    srcs = ["function.py"],
    deps = [
        "//xla/backends/gpu:target",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:expression",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "fusions",
    srcs = ["fusions.py"],
    deps = [
        ":function",
        ":nests",
        ":rows",
        ":scatters",
        ":schedule",
        ":team",
        ":thread",
        ":transposes",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
        "//xla/backends/gpu:tasks",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:scopes",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
        "//xla/machine:description",
    ],
)

py_library(
    name = "nests",
    srcs = ["nests.py"],
    deps = [
        ":forks",
        ":schedule",
        ":team",
        ":thread",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
    ],
)

py_library(
    name = "one_block",
    srcs = ["one_block.py"],
    deps = [
        ":function",
        ":fusions",
        ":nests",
        ":rows",
        ":scatters",
        ":schedule",
        ":team",
        ":thread",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:target",
        "//xla/backends/gpu:tasks",
        "//xla/codegen:expression",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:scopes",
        "//xla/hlo:element_type",
        "//xla/machine:description",
    ],
)

py_library(
    name = "rows",
    srcs = ["rows.py"],
    deps = [
        ":function",
        ":nests",
        ":schedule",
        ":team",
        ":thread",
        "//xla/backends/gpu:target",
        "//xla/backends/gpu:tasks",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:kernel",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:scopes",
        "//xla/hlo:element_type",
        "//xla/machine:description",
    ],
)

py_library(
    name = "scatters",
    srcs = ["scatters.py"],
    deps = [
        ":atomics",
        ":schedule",
        ":team",
        ":thread",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/machine:description",
    ],
)

py_library(
    name = "schedule",
    srcs = ["schedule.py"],
    deps = [
        "//xla/backends/gpu:target",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:vectors",
        "//xla/machine:description",
        "//xla/machine:op_costs",
    ],
)

py_library(
    name = "sorts",
    srcs = ["sorts.py"],
    deps = [
        ":function",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/machine:description",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "team",
    srcs = ["team.py"],
    deps = [
        ":thread",
        "//xla/backends/gpu:target",
        "//xla/codegen:index",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:combining",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:element_type",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "thread",
    srcs = ["thread.py"],
    deps = [
        ":function",
        "//xla/backends/gpu:target",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:evaluator",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/codegen/llvm:scopes",
    ],
)

py_library(
    name = "transposes",
    srcs = ["transposes.py"],
    deps = [
        ":schedule",
        ":thread",
        "//xla/backends/gpu:target",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:memory",
        "//xla/machine:description",
    ],
)

py_library(
    name = "side_by_side",
    srcs = ["side_by_side.py"],
    deps = [
        ":function",
        ":fusions",
        ":schedule",
        ":thread",
        "//xla/backends/gpu:program",
        "//xla/backends/gpu:tasks",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:scopes",
        "//xla/machine:description",
    ],
)

py_library(
    name = "radix",
    srcs = ["radix.py"],
    deps = [
        ":function",
        ":team",
        ":thread",
        "//xla/backends/gpu:target",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/passes/fusion:combiner",
    ],
)

py_library(
    name = "forks",
    srcs = ["forks.py"],
    deps = [
        ":schedule",
        ":thread",
        "//xla/codegen:expression",
        "//xla/codegen:index",
        "//xla/codegen:nest",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/machine:description",
    ],
)

py_library(
    name = "atomics",
    srcs = ["atomics.py"],
    deps = [
        ":thread",
        "//xla/codegen:expression",
        "//xla/codegen/llvm:builder",
        "//xla/codegen/llvm:control",
        "//xla/codegen/llvm:elementwise",
        "//xla/codegen/llvm:expression",
        "//xla/codegen/llvm:memory",
        "//xla/hlo:element_type",
    ],
)
