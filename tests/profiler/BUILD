load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "jax_test",
    srcs = ["jax_test.py"],
    data = ["//:entry_points"],
    deps = [
        ":support",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
    ],
)

py_test(
    name = "kernels_test",
    srcs = ["kernels_test.py"],
    deps = [
        ":support",
        "//tests/runtime:support",
        "//xla/backends/common:llvm_driver",
        "//xla/passes/fusion:outlining",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "recording_test",
    srcs = ["recording_test.py"],
    deps = [
        ":support",
        "//profiler:init",
        "//profiler/convert:xplane_reader",
        "//profiler/internal:_pywrap_profiler",
        "//profiler/internal:_pywrap_traceme",
    ],
)

py_library(
    name = "support",
    srcs = ["support.py"],
    deps = [
        "//profiler:init",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "xprof_test",
    srcs = ["xprof_test.py"],
    deps = [
        ":support",
        "//profiler:init",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//profiler/convert:xprof_device",
        "//profiler/report:peaks",
    ],
)

py_test(
    name = "findings_test",
    srcs = ["findings_test.py"],
    data = ["//:entry_points"],
    deps = [
        "//profiler/convert:summary",
        "//profiler/report:peaks",
        "//tests/cli:case",
    ],
)
