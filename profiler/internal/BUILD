load("//tools:defs.bzl", "cc_library", "py_library", "py_test", "pybind_extension")

package(default_visibility = ["//tools/layers:profiler"])

pybind_extension(
    name = "_pywrap_traceme",
    srcs = ["_pywrap_traceme.cc"],
    visibility = ["//tools/layers:tracing"],
    deps = ["//profiler/lib:traceme"],
)

cc_library(
    name = "python_hooks",
    srcs = ["python_hooks.cc"],
    visibility = ["//tools/layers:tracing"],
    deps = [
        "//profiler/lib:profiler_session",
        "//profiler/lib:traceme",
        "//third_party:absl",
        "//third_party:pybind11",
    ],
)

cc_library(
    name = "profiler_pywrap_impl",
    srcs = ["profiler_pywrap_impl.cc"],
    hdrs = ["profiler_pywrap_impl.h"],
    visibility = ["//visibility:private"],
    deps = [
        "//base:status_macros",
        "//profiler/lib:profiler_session",
        "//third_party:absl",
    ],
)

pybind_extension(
    name = "_pywrap_profiler",
    srcs = ["_pywrap_profiler.cc"],
    visibility = ["//tools/layers:tracing"],
    deps = [
        ":profiler_pywrap_impl",
        ":python_hooks",
    ],
)

pybind_extension(
    name = "_pywrap_profiler_plugin",
    srcs = ["_pywrap_profiler_plugin.cc"],
    # The modules that it imports.
    data = [
        "//profiler/convert:xplane_to_tools_data",
        "//profiler/rpc:capture_profile",
    ],
)

py_test(
    name = "_pywrap_profiler_plugin_test",
    srcs = ["_pywrap_profiler_plugin_test.py"],
    deps = [
        ":_pywrap_profiler_plugin",
        "//profiler:init",
        "//profiler/convert:profile_testlib",
        "//profiler/convert:xplane_to_tools_data",
        "//profiler/rpc:capture_profile",
    ],
)

py_library(
    name = "flops_registry",
    srcs = ["flops_registry.py"],
    deps = [
        ":shaped_graph",
        "//framework/api:graph",
        "//framework/api:run_metadata",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:functions",
        "//jit/tf2xla:shape_inference",
        "//xla/hlo:cost",
        "//xla/hlo:ir",
    ],
)

py_test(
    name = "flops_registry_test",
    srcs = ["flops_registry_test.py"],
    data = ["//profiler/internal/testdata:graphs.json.xz"],
    deps = [
        ":flops_registry",
        "//framework:init",
    ],
)

py_library(
    name = "kernel_times",
    srcs = ["kernel_times.py"],
    deps = [
        ":_pywrap_profiler",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
    ],
)

py_library(
    name = "loop_turns",
    srcs = ["loop_turns.py"],
    deps = [
        "//framework/api:dtypes",
        "//framework/api:graph",
    ],
)

py_library(
    name = "model_analyzer_testlib",
    srcs = ["model_analyzer_testlib.py"],
    deps = [
        "//framework:init",
        "//framework:train",
        "//profiler:model_analyzer",
        "//profiler/analysis:views",
    ],
)

py_test(
    name = "print_model_analysis_test",
    srcs = ["print_model_analysis_test.py"],
    deps = [
        ":model_analyzer_testlib",
        "//framework:init",
        "//framework:ops",
        "//profiler:model_analyzer",
        "//profiler:option_builder",
    ],
)

py_test(
    name = "run_metadata_test",
    srcs = ["run_metadata_test.py"],
    deps = [
        ":model_analyzer_testlib",
        "//framework:init",
        "//profiler:init",
        "//profiler:model_analyzer",
        "//profiler:option_builder",
        "//profiler/convert:xplane_reader",
    ],
)

py_library(
    name = "shaped_graph",
    srcs = ["shaped_graph.py"],
    deps = [
        ":loop_turns",
        "//framework:ops",
        "//framework/api:dtypes",
        "//framework/api:graph",
        "//framework/api:run_metadata",
        "//framework/api:static_values",
        "//framework/api:tracebacks",
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//jit/tf2xla:fallback",
        "//jit/tf2xla:functions",
    ],
)
