load("//tools:defs.bzl", "cc_library", "cc_shared_object", "cc_test")

package(default_visibility = ["//tools/layers:c_api"])

cc_shared_object(
    name = "libhlox_pjrt.so",
    deps = [":plugin"],
)

cc_test(
    name = "plugin_test",
    deps = [":plugin"],
)

cc_library(
    name = "plugin",
    srcs = [
        "buffers.cc",
        "client.cc",
        "devices.cc",
        "errors.cc",
        "errors.h",
        "events.cc",
        "events.h",
        "executables.cc",
        "extensions.cc",
        "ffi.cc",
        "handles.h",
        "loaded_executables.cc",
        "plugin.cc",
        "profiler.cc",
        "profiler.h",
        "slots.h",
        "waiting.cc",
        "waiting.h",
    ],
    copts = ["-fvisibility=hidden"],
    deps = [
        "//base:status_macros",
        "//base:wire",
        "//profiler/lib:profiler_session",
        "//third_party:absl",
        "//third_party:pjrt_c_api",
        "//xla/kernels:abi",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/c_api:conversions",
        "//xla/pjrt/common:allocator",
        "//xla/pjrt/common:host_memory",
        "//xla/pjrt/common:strided_copy",
        "//xla/pjrt/cpu:client",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/ffi",
        "//xla/pjrt/gpu:client",
    ],
)
