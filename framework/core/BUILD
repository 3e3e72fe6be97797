load("//tools:defs.bzl", "cc_library", "cc_test", "py_library", "py_test")

package(default_visibility = ["//tools/layers:framework"])

cc_library(
    name = "framework",
    srcs = [
        "graph.cc",
        "graph_algorithms.cc",
        "op_kernel.cc",
        "passes.cc",
        "resources.cc",
        "sharded_tensor.cc",
        "step_stats.cc",
        "tensor.cc",
        "types.cc",
        "variable_access.cc",
    ],
    hdrs = [
        "graph.h",
        "graph_algorithms.h",
        "op_kernel.h",
        "passes.h",
        "resources.h",
        "sharded_tensor.h",
        "step_stats.h",
        "tensor.h",
        "types.h",
        "variable_access.h",
    ],
    deps = [
        "//base:status_macros",
        "//third_party:absl",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt/common:allocator",
    ],
)

cc_library(
    name = "executor",
    srcs = [
        "executor.cc",
        "planner.cc",
        "runtime.cc",
        "session.cc",
    ],
    hdrs = [
        "executor.h",
        "runtime.h",
        "session.h",
    ],
    deps = [
        ":framework",
        "//profiler/lib:memory_events",
        "//profiler/lib:traceme",
        "//third_party:absl",
    ],
)

cc_library(
    name = "simple_kernel",
    srcs = [
        "elements.cc",
        "simple_kernel.cc",
    ],
    hdrs = [
        "elements.h",
        "held_state.h",
        "simple_kernel.h",
    ],
    deps = [":framework"],
)

cc_library(
    name = "state_ops",
    srcs = [
        "random_ops.cc",
        "random_stream.cc",
        "random_stream.h",
        "state_ops.cc",
    ],
    deps = [
        ":executor",
        ":simple_kernel",
    ],
)

# Strings, lookup tables, and the ragged and sparse tensors that text is split into.
cc_library(
    name = "text_ops",
    srcs = [
        "hashing_ops.cc",
        "printing_ops.cc",
        "ragged_ops.cc",
        "sparse_ops.cc",
        "sparse_rows.h",
        "string_array_ops.cc",
        "string_hashes.cc",
        "string_hashes.h",
        "string_ops.cc",
        "table_ops.cc",
        "unicode_ops.cc",
    ],
    deps = [
        ":executor",
        ":simple_kernel",
    ],
)

# Every kernel of the core.
cc_library(
    name = "standard_ops",
    srcs = [
        "adder.cc",
        "adder.h",
        "function_ops.cc",
        "list_arithmetic_ops.cc",
        "list_ops.cc",
        "search_ops.cc",
        "shape_ops.cc",
        "structure_ops.cc",
        "suppression_ops.cc",
        "tensor_array_ops.cc",
        "tensor_lists.cc",
        "tensor_lists.h",
    ],
    deps = [
        ":executor",
        ":simple_kernel",
        ":state_ops",
        ":text_ops",
    ],
)

cc_test(
    name = "session_test",
    deps = [
        ":executor",
        ":framework",
        ":simple_kernel",
        ":standard_ops",
    ],
)

py_library(
    name = "defs",
    srcs = ["defs.py"],
)

py_library(
    name = "op_defs",
    srcs = ["op_defs.py"],
    deps = [
        ":defs",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "op_defs_test",
    srcs = ["op_defs_test.py"],
    deps = [
        ":defs",
        ":op_defs",
    ],
)
