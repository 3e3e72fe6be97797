load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:cpu_runtime"])

cc_library(
    name = "foreign_call",
    srcs = ["foreign_call.cc"],
    hdrs = ["foreign_call.h"],
    deps = ["//xla/kernels:float_mode"],
)

cc_library(
    name = "guard_pages",
    srcs = ["guard_pages.cc"],
    hdrs = ["guard_pages.h"],
    deps = [
        "//third_party:absl",
        "//xla/pjrt/common:allocator",
        "//xla/service:compiler",
    ],
)

cc_test(
    name = "guard_pages_test",
    deps = [":guard_pages"],
)

cc_library(
    name = "reducers",
    srcs = ["reducers.cc"],
    hdrs = ["reducers.h"],
    copts = ["-fvect-cost-model=dynamic"],
    deps = [
        "//xla/kernels/records:collectives_cc",
        "//xla/service:array_shape",
    ],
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
        ":foreign_call",
        ":reducers",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/pjrt/common:feed_leaves",
        "//xla/pjrt/common:group",
        "//xla/pjrt/common:host_memory",
        "//xla/pjrt/common:replica",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/ffi",
        "//xla/service:custom_call_status",
    ],
)

cc_library(
    name = "client",
    srcs = [
        "any_size_executable.cc",
        "buffer.cc",
        "buffer.h",
        "client.cc",
        "device.h",
        "executable.cc",
        "executable.h",
        "execution.cc",
        "execution.h",
        "form_memory.cc",
        "form_memory.h",
        "storage.h",
    ],
    hdrs = [
        "any_size_executable.h",
        "client.h",
    ],
    deps = [
        ":foreign_call",
        ":guard_pages",
        "//base:status_macros",
        "//profiler/lib:memory_events",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/kernels:float_mode",
        "//xla/kernels:kept_forms",
        "//xla/kernels:threads",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/common:allocator",
        "//xla/pjrt/common:binding",
        "//xla/pjrt/common:compiled_executable",
        "//xla/pjrt/common:replica",
        "//xla/pjrt/common:strided_copy",
        "//xla/pjrt/common:work_queue",
        "//xla/pjrt/cpu/tracing:run_trace",
        "//xla/pjrt/distributed:run_terms",
        "//xla/pjrt/distributed:world",
        "//xla/service:compiler",
        "//xla/service:sized_executable",
    ],
)

cc_test(
    name = "client_test",
    deps = [
        ":client",
        "//xla/kernels:abi",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt:pjrt_executable",
        "//xla/pjrt/common:replica",
    ],
)
