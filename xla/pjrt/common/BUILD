load("//tools:defs.bzl", "cc_library", "cc_test", "py_library", "pybind_extension")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "compiled_executable",
    srcs = ["compiled_executable.cc"],
    hdrs = ["compiled_executable.h"],
    deps = [
        "//base:status_macros",
        "//third_party:absl",
        "//xla/pjrt:pjrt_client",
    ],
)

cc_library(
    name = "binding",
    hdrs = [
        "bound_run.h",
        "queued_buffer.h",
    ],
    deps = [
        ":replica",
        ":strided_copy",
        ":work_queue",
        "//base:status_macros",
        "//third_party:absl",
        "//xla/service:array_shape",
        "//xla/service:compiler",
    ],
)

cc_library(
    name = "allocator",
    srcs = ["allocator.cc"],
    hdrs = ["allocator.h"],
    deps = ["//profiler/lib:memory_events"],
)

cc_library(
    name = "host_memory",
    hdrs = ["host_memory.h"],
    deps = [
        ":allocator",
        "//third_party:absl",
    ],
)

cc_library(
    name = "strided_copy",
    srcs = ["strided_copy.cc"],
    hdrs = ["strided_copy.h"],
    deps = ["//xla/service:array_shape"],
)

cc_library(
    name = "work_queue",
    srcs = ["work_queue.cc"],
    hdrs = ["work_queue.h"],
    deps = [
        "//base:status_macros",
        "//third_party:absl",
        "//xla/kernels:threads",
        "//xla/pjrt:executable_run_options",
    ],
)

cc_test(
    name = "work_queue_test",
    deps = [":work_queue"],
)

cc_library(
    name = "replica",
    srcs = [
        "feed.cc",
        "rendezvous.cc",
    ],
    hdrs = [
        "feed.h",
        "rendezvous.h",
        "replica.h",
    ],
    deps = [
        "//third_party:absl",
        "//xla/kernels:threads",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/ffi:run",
    ],
)

cc_library(
    name = "feed_leaves",
    hdrs = ["feed_leaves.h"],
    deps = [
        "//xla/kernels/records:host_calls_cc",
        "//xla/service:array_shape",
    ],
)

cc_library(
    name = "group",
    srcs = ["group.cc"],
    hdrs = ["group.h"],
    deps = [
        ":replica",
        "//third_party:absl",
        "//xla/kernels/records:collectives_cc",
        "//xla/pjrt/distributed:network",
    ],
)

cc_test(
    name = "allocator_test",
    deps = [":allocator"],
)

pybind_extension(
    name = "_symbols",
    srcs = ["_symbols.cc"],
    deps = ["//xla/kernels:abi"],
)

py_library(
    name = "custom_call_targets",
    srcs = ["custom_call_targets.py"],
    deps = [":_symbols"],
)
