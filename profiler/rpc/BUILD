load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "capture_profile",
    srcs = ["capture_profile.py"],
    deps = [
        ":service",
        "//profiler/convert:xplane_reader",
        "//profiler/protos:profiler_service_proto_py",
        "//profiler/report:units",
    ],
)

py_library(
    name = "server",
    srcs = ["server.py"],
    deps = [
        ":service",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//profiler/internal:_pywrap_profiler",
        "//profiler/protos:profiler_service_proto_py",
        "//profiler/protos:raw_xplane_proto_py",
        "//profiler/report:text",
    ],
)

py_library(
    name = "service",
    srcs = ["service.py"],
)

py_test(
    name = "capture_profile_test",
    srcs = ["capture_profile_test.py"],
    deps = [
        ":capture_profile",
        ":server",
        ":service",
        "//profiler:init",
        "//profiler/convert:xplane_reader",
        "//profiler/internal:_pywrap_traceme",
        "//profiler/protos:profiler_service_proto_py",
    ],
)
