load("//tools:defs.bzl", "cc_library", "py_test", "pybind_extension")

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
