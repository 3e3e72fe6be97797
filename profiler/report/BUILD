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
        "//profiler/convert:call_tree",
        "//profiler/convert:memory_stats",
        "//profiler/convert:op_stats",
        "//profiler/convert:profile",
        "//profiler/convert:roles",
        "//profiler/convert:summary",
        "//profiler/findings:finding",
        "//profiler/findings:ranking",
        "//xla/service:user_code",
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
        ":sources",
        ":units",
        "//profiler/convert:arenas",
        "//profiler/convert:call_tree",
        "//profiler/convert:compile_stats",
        "//profiler/convert:memory_stats",
        "//profiler/convert:op_stats",
        "//profiler/convert:summary",
        "//profiler/findings:ranking",
        "//xla/service:user_code",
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

py_library(
    name = "sources",
    srcs = ["sources.py"],
    deps = [
        "//profiler/convert:summary",
        "//profiler/findings:ranking",
        "//xla/service:user_code",
    ],
)
