load("//tools:defs.bzl", "cc_library", "cc_test", "py_library", "pybind_extension")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "float_mode",
    hdrs = ["float_mode.h"],
)

cc_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    linkopts = ["-pthread"],
)

# What compiled code and library functions may call, and the pool behind it.
cc_library(
    name = "abi",
    srcs = [
        "run_state.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "abi.h",
        "run_state.h",
        "thread_pool.h",
    ],
    deps = [
        ":float_mode",
        ":threads",
    ],
)

cc_library(
    name = "test_context",
    testonly = True,
    hdrs = ["test_context.h"],
    deps = [":abi"],
)

cc_test(
    name = "thread_pool_test",
    deps = [
        ":abi",
        ":float_mode",
        ":test_context",
        ":threads",
    ],
)

cc_library(
    name = "parallel_ranges",
    hdrs = ["parallel_ranges.h"],
    deps = [":abi"],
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
    name = "foreign_call",
    srcs = ["foreign_call.cc"],
    hdrs = ["foreign_call.h"],
    deps = [":float_mode"],
)

cc_library(
    name = "guard_pages",
    srcs = ["guard_pages.cc"],
    hdrs = ["guard_pages.h"],
    deps = [
        ":allocator",
        "//third_party:absl",
        "//xla/service:compiler",
    ],
)

cc_test(
    name = "guard_pages_test",
    deps = [":guard_pages"],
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
        ":threads",
        "//third_party:absl",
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
        ":threads",
        "//third_party:absl",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/ffi:run",
    ],
)

cc_library(
    name = "reducers",
    srcs = ["reducers.cc"],
    hdrs = ["reducers.h"],
    copts = ["-fvect-cost-model=dynamic"],
    deps = ["//xla/service:array_shape"],
)

cc_library(
    name = "settings",
    hdrs = ["settings.h"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "runtime_calls",
    srcs = [
        "collective.cc",
        "collectives.cc",
        "host_calls.cc",
    ],
    hdrs = ["collective.h"],
    deps = [
        ":abi",
        ":foreign_call",
        ":host_memory",
        ":reducers",
        ":replica",
        ":settings",
        "//third_party:absl",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/ffi",
        "//xla/service:custom_call_status",
    ],
)

cc_library(
    name = "client",
    srcs = [
        "buffer.cc",
        "buffer.h",
        "client.cc",
        "device.h",
        "executable.cc",
        "executable.h",
        "execution.cc",
        "execution.h",
        "storage.h",
    ],
    hdrs = ["client.h"],
    deps = [
        ":abi",
        ":allocator",
        ":float_mode",
        ":foreign_call",
        ":guard_pages",
        ":replica",
        ":strided_copy",
        ":threads",
        ":work_queue",
        "//profiler/lib:memory_events",
        "//third_party:absl",
        "//xla/pjrt:compiled_executable",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/cpu/tracing:run_trace",
        "//xla/pjrt/distributed:world",
        "//xla/service:compiler",
    ],
)

pybind_extension(
    name = "_symbols",
    srcs = ["_symbols.cc"],
    deps = [":abi"],
)

py_library(
    name = "custom_call_targets",
    srcs = ["custom_call_targets.py"],
    deps = [":_symbols"],
)

cc_test(
    name = "allocator_test",
    deps = [":allocator"],
)

cc_test(
    name = "client_test",
    deps = [
        ":abi",
        ":client",
        ":replica",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt:pjrt_executable",
    ],
)
