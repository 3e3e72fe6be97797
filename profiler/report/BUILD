load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "browser",
    srcs = ["browser.py"],
)

py_library(
    name = "columns",
    srcs = ["columns.py"],
    deps = [":units"],
)

py_library(
    name = "html_page",
    srcs = ["html_page.py"],
    data = glob(["page/*"]),
    deps = [
        ":page_data",
        "//profiler/convert:summary",
    ],
)

py_library(
    name = "page_data",
    srcs = ["page_data.py"],
    deps = [
        "//profiler/convert:memory_stats",
        "//profiler/convert:op_stats",
        "//profiler/convert:profile",
        "//profiler/convert:roles",
        "//profiler/convert:summary",
    ],
)

py_library(
    name = "peaks",
    srcs = ["peaks.py"],
    deps = [
        "//profiler/convert:summary",
        "//profiler/protos:raw_xplane_proto_py",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "text",
    srcs = ["text.py"],
    deps = [
        ":columns",
        ":units",
        "//profiler/convert:op_stats",
        "//profiler/convert:summary",
    ],
)

py_library(
    name = "units",
    srcs = ["units.py"],
)

py_test(
    name = "text_test",
    srcs = ["text_test.py"],
    deps = [
        ":text",
        ":units",
        "//profiler/convert:profile_testlib",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
    ],
)

py_test(
    name = "html_page_test",
    srcs = ["html_page_test.py"],
    deps = [
        ":browser",
        ":html_page",
        "//profiler/convert:profile_testlib",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
    ],
)
