load("//tools:defs.bzl", "cc_library", "cc_test", "py_library", "py_test", "pybind_extension")

package(default_visibility = ["//tools/layers:gpu_runtime"])

cc_library(
    name = "driver_api",
    hdrs = ["driver_api.h"],
)

# Only the test can compile it, with NVIDIA's headers.
cc_library(
    name = "api_check",
    textual_hdrs = ["api_check.cc"],
)

py_test(
    name = "api_test",
    srcs = ["api_test.py"],
    data = [
        "api_check.cc",
        "driver_api.h",
        "//xla/pjrt/gpu/libraries:api.h",
    ],
    deps = [
        ":nvidia_libraries",
        "//xla/kernels/records:cudnn",
    ],
)

cc_library(
    name = "driver",
    srcs = ["driver.cc"],
    hdrs = ["driver.h"],
    deps = [
        ":driver_api",
        "//base:status_macros",
        "//third_party:absl",
    ],
)

cc_library(
    name = "library_call",
    srcs = ["library_call.cc"],
    hdrs = ["library_call.h"],
    deps = [
        ":driver_api",
        "//base:status_macros",
        "//third_party:absl",
        "//xla/kernels/records:gpu_cc",
        "//xla/pjrt/common:replica",
    ],
)

cc_library(
    name = "bfc_allocator",
    srcs = ["bfc_allocator.cc"],
    hdrs = ["bfc_allocator.h"],
)

cc_test(
    name = "bfc_allocator_test",
    deps = [":bfc_allocator"],
)

cc_library(
    name = "card",
    srcs = [
        "card.cc",
        "event.cc",
        "transfers.cc",
        "watcher.cc",
    ],
    hdrs = [
        "card.h",
        "event.h",
        "transfers.h",
        "watcher.h",
    ],
    deps = [
        ":bfc_allocator",
        ":driver",
        "//third_party:absl",
        "//xla/kernels:threads",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt/common:host_memory",
        "//xla/pjrt/common:strided_copy",
        "//xla/service:array_shape",
    ],
)

cc_library(
    name = "client",
    srcs = [
        "algorithms.cc",
        "allocator.cc",
        "buffer.cc",
        "buffer.h",
        "client.cc",
        "device.cc",
        "exchange.cc",
        "exchange.h",
        "executable.cc",
        "executable.h",
        "execution.cc",
        "execution.h",
        "graph_cache.cc",
        "graph_cache.h",
        "host_calls.cc",
        "host_calls.h",
        "kernel_timer.cc",
        "kernel_timer.h",
        "loaded_program.cc",
        "loaded_program.h",
        "program.cc",
        "program.h",
        "starting_line.h",
        "step_runner.cc",
        "step_runner.h",
    ],
    hdrs = [
        "algorithms.h",
        "allocator.h",
        "client.h",
        "device.h",
    ],
    deps = [
        ":bfc_allocator",
        ":card",
        ":driver",
        ":library_call",
        "//profiler/lib:memory_events",
        "//profiler/lib:profiler_session",
        "//profiler/lib:traceme",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/common:binding",
        "//xla/pjrt/common:compiled_executable",
        "//xla/pjrt/common:feed_leaves",
        "//xla/pjrt/common:replica",
        "//xla/pjrt/common:strided_copy",
        "//xla/pjrt/common:work_queue",
        "//xla/pjrt/distributed:run_terms",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/ffi",
        "//xla/service:compiler",
        "//xla/service:custom_call_status",
        "//xla/service:probes",
    ],
)

pybind_extension(
    name = "_cards",
    srcs = ["_cards.cc"],
    deps = [
        ":card",
        ":client",
        ":driver",
    ],
)

py_library(
    name = "nvidia_libraries",
    srcs = ["nvidia_libraries.py"],
    deps = [":_cards"],
)
