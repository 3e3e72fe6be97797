load("//tools:defs.bzl", "cc_library", "py_library", "py_proto_library", "pybind_extension")

package(default_visibility = ["//tools/layers:python"])

cc_library(
    name = "gil",
    srcs = ["gil.cc"],
    hdrs = ["gil.h"],
    copts = ["-fvisibility=hidden"],
    deps = ["//third_party:pybind11"],
)

pybind_extension(
    name = "_runtime",
    srcs = [
        "_runtime.cc",
        "bindings.h",
        "buffer.cc",
        "dlpack.cc",
        "dlpack.h",
        "errors.cc",
        "hot_types.h",
        "interruption.cc",
        "interruption.h",
        "launcher.cc",
        "python_callbacks.cc",
        "python_compiler.cc",
        "traceback.cc",
    ],
    deps = [
        ":gil",
        "//base:status_macros",
        "//third_party:absl",
        "//xla/kernels:abi",
        "//xla/kernels:float_mode",
        "//xla/kernels:threads",
        "//xla/pjrt:executable_run_options",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/c_api/client",
        "//xla/pjrt/common:allocator",
        "//xla/pjrt/common:replica",
        "//xla/pjrt/common:strided_copy",
        "//xla/pjrt/common:work_queue",
        "//xla/pjrt/cpu:client",
        "//xla/pjrt/distributed:mpi_network",
        "//xla/pjrt/distributed:network",
        "//xla/pjrt/distributed:world",
        "//xla/pjrt/ffi",
        "//xla/pjrt/gpu:client",
        "//xla/pjrt/gpu:driver",
        "//xla/service:probes",
    ],
)

py_library(
    name = "backends",
    srcs = ["backends.py"],
    deps = [
        ":client",
        ":gpu_client",
        ":platforms",
    ],
)

py_library(
    name = "buffer",
    srcs = ["buffer.py"],
    deps = [
        ":_runtime",
        ":device",
        ":host_values",
        ":traceback",
        "//xla/client:shape",
        "//xla/hlo:element_type",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "client",
    srcs = ["client.py"],
    deps = [
        ":_runtime",
        ":buffer",
        ":compile_options",
        ":compiler_bridge",
        ":device",
        ":distributed",
        ":executable",
        ":heap_profile",
        ":host_values",
        ":sharded",
        "//xla/client:computation",
        "//xla/client:shape",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/service:layouts",
        "//xla/service:request",
    ],
)

py_library(
    name = "compile_options",
    srcs = ["compile_options.py"],
    deps = [
        ":_runtime",
        "//xla/client:shape",
        "//xla/service:request",
    ],
)

py_library(
    name = "compiler_bridge",
    srcs = ["compiler_bridge.py"],
    deps = [
        ":_runtime",
        "//profiler/internal:_pywrap_traceme",
        "//xla/hlo:ir",
        "//xla/service:compile_history",
        "//xla/service:cpu",
        "//xla/service:executable",
        "//xla/service:gpu",
        "//xla/service:interpreter",
        "//xla/service:overrides",
        "//xla/service:request",
        "//xla/service:stored_form",
    ],
)

py_library(
    name = "device",
    srcs = ["device.py"],
    deps = [
        ":_runtime",
        ":host_values",
        "//xla/client:shape",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
    ],
)

py_library(
    name = "executable",
    srcs = ["executable.py"],
    deps = [
        ":_runtime",
        ":device",
        ":traceback",
        "//xla/client:computation",
    ],
)

py_library(
    name = "heap_profile",
    srcs = ["heap_profile.py"],
    deps = [
        ":buffer",
        ":executable",
        ":pprof",
    ],
)

py_library(
    name = "host_values",
    srcs = ["host_values.py"],
    deps = [
        ":_runtime",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "platforms",
    srcs = ["platforms.py"],
    deps = [
        ":_runtime",
        ":client",
        ":custom_calls",
        ":distributed",
        ":gpu_client",
        ":plugin_client",
        "//xla/service:flags",
    ],
)

py_library(
    name = "traceback",
    srcs = ["traceback.py"],
    deps = [":_runtime"],
)

py_library(
    name = "xla_client",
    srcs = ["xla_client.py"],
    deps = [
        ":backends",
        ":sharded",
        ":traceback",
        ":xla_extension",
        "//profiler:recording",
        "//xla/client:ops",
        "//xla/client:records",
        "//xla/client:shape",
        "//xla/hlo:element_type",
        "//xla/python/export:jax_export",
    ],
)

py_library(
    name = "xla_extension",
    srcs = ["xla_extension.py"],
    deps = [
        ":_runtime",
        ":buffer",
        ":client",
        ":compile_options",
        ":device",
        ":executable",
        ":gpu_client",
        ":platforms",
        ":traceback",
        "//xla/client:builder",
        "//xla/client:computation",
        "//xla/client:ops",
        "//xla/client:records",
        "//xla/client:shape",
    ],
)

py_library(
    name = "plugin_client",
    srcs = ["plugin_client.py"],
    deps = [
        ":_runtime",
        ":client",
        "//xla/hlo:ir",
        "//xla/service:executable",
        "//xla/service:request",
    ],
)

py_library(
    name = "plugin_compiler",
    srcs = ["plugin_compiler.py"],
    data = ["//xla/pjrt/c_api/plugin:libhlox_pjrt.so"],
    deps = [
        ":_runtime",
        ":compiler_bridge",
        ":distributed",
        ":stablehlo",
        "//xla:hlo_proto_py",
        "//xla/hlo:ir",
        "//xla/hlo:sharding",
        "//xla/hlo/formats:proto",
        "//xla/passes:runner",
        "//xla/service:executable",
        "//xla/service:memories",
        "//xla/service:pass_options",
        "//xla/spmd:hosted",
        "//xla/spmd:pipeline",
    ],
)

py_library(
    name = "stablehlo",
    srcs = ["stablehlo.py"],
    deps = [
        ":large_constants",
        ":mlir_tensors",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:tuples",
        "//xla/service:executable",
        "//xla/service:layouts",
        "//xla/service:memories",
    ],
)

py_library(
    name = "distributed",
    srcs = ["distributed.py"],
    deps = [":_runtime"],
)

py_library(
    name = "gpu_client",
    srcs = ["gpu_client.py"],
    deps = [
        ":_runtime",
        ":client",
        ":distributed",
        "//xla/pjrt/gpu:nvidia_libraries",
    ],
)

py_proto_library(
    name = "pprof_proto_py",
    srcs = ["pprof.proto"],
)

py_library(
    name = "pprof",
    srcs = ["pprof.py"],
    deps = [
        ":pprof_proto_py",
        ":traceback",
    ],
)

py_library(
    name = "sharded",
    srcs = ["sharded.py"],
    deps = [
        ":_runtime",
        ":executable",
        "//xla/hlo:ir",
        "//xla/hlo/formats:proto",
        "//xla/service:pass_options",
        "//xla/service:request",
        "//xla/spmd:pipeline",
        "//xla/spmd:report",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "custom_calls",
    srcs = ["custom_calls.py"],
    deps = [
        ":_runtime",
        "//xla/pjrt/common:custom_call_targets",
        "//xla/pjrt/ffi:_registry",
        "//xla/pjrt/ffi:handlers",
    ],
)

py_library(
    name = "large_constants",
    srcs = ["large_constants.py"],
    deps = [
        ":mlir_tensors",
        "//xla/hlo:aligned",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "mlir_tensors",
    srcs = ["mlir_tensors.py"],
)

py_library(
    name = "text_files",
    srcs = ["text_files.py"],
)
