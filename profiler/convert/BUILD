load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "hlo_index",
    srcs = ["hlo_index.py"],
    deps = [
        "//xla:hlo_proto_py",
        "//xla:xla_data_proto_py",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo/formats:stack_frames",
        "//xla/service:user_code",
    ],
)

py_library(
    name = "intervals",
    srcs = ["intervals.py"],
    deps = [":profile"],
)

py_library(
    name = "memory_stats",
    srcs = ["memory_stats.py"],
    deps = [
        ":arenas",
        ":hlo_index",
        ":profile",
        ":roles",
    ],
)

py_library(
    name = "op_stats",
    srcs = ["op_stats.py"],
    deps = [
        ":hlo_index",
        ":intervals",
        ":profile",
        ":roles",
        "//xla/hlo:attributes",
    ],
)

py_library(
    name = "profile",
    srcs = ["profile.py"],
)

py_library(
    name = "roles",
    srcs = ["roles.py"],
    deps = [":profile"],
)

py_library(
    name = "summary",
    srcs = ["summary.py"],
    deps = [
        ":compile_stats",
        ":hlo_index",
        ":idle_stats",
        ":memory_stats",
        ":op_stats",
        ":profile",
        ":roles",
        ":time_stats",
    ],
)

py_library(
    name = "time_stats",
    srcs = ["time_stats.py"],
    deps = [
        ":intervals",
        ":roles",
    ],
)

py_library(
    name = "tool_tables",
    srcs = ["tool_tables.py"],
    deps = [
        ":memory_stats",
        ":op_stats",
        ":summary",
    ],
)

py_library(
    name = "trace_json",
    srcs = ["trace_json.py"],
    deps = [
        ":profile",
        ":roles",
        ":summary",
    ],
)

py_library(
    name = "xplane_reader",
    srcs = ["xplane_reader.py"],
    deps = [
        ":profile",
        "//profiler/protos:raw_xplane_proto_py",
    ],
)

py_library(
    name = "xplane_to_tools_data",
    srcs = ["xplane_to_tools_data.py"],
    deps = [
        ":summary",
        ":tool_tables",
        ":trace_json",
        ":xplane_reader",
    ],
)

py_test(
    name = "intervals_test",
    srcs = ["intervals_test.py"],
    deps = [
        ":intervals",
        ":profile_testlib",
    ],
)

py_library(
    name = "profile_testlib",
    srcs = ["profile_testlib.py"],
    deps = [
        ":profile",
        ":summary",
        ":xplane_reader",
        "//profiler/protos:xplane_proto_py",
        "//xla:hlo_proto_py",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:proto_writer",
    ],
)

py_test(
    name = "summary_test",
    srcs = ["summary_test.py"],
    deps = [
        ":op_stats",
        ":profile_testlib",
        "//xla:hlo_proto_py",
        "//xla:xla_data_proto_py",
    ],
)

py_test(
    name = "xplane_reader_test",
    srcs = ["xplane_reader_test.py"],
    deps = [
        ":profile_testlib",
        ":summary",
        ":xplane_reader",
        ":xplane_to_tools_data",
        "//profiler/protos:xplane_proto_py",
        "//profiler/report:html_page",
        "//profiler/report:text",
    ],
)

py_test(
    name = "xplane_to_tools_data_test",
    srcs = ["xplane_to_tools_data_test.py"],
    deps = [
        ":profile_testlib",
        ":xplane_to_tools_data",
    ],
)

py_library(
    name = "arenas",
    srcs = ["arenas.py"],
    deps = [
        ":hlo_index",
        "//xla:hlo_proto_py",
    ],
)

py_library(
    name = "call_tree",
    srcs = ["call_tree.py"],
    deps = [
        ":op_stats",
        "//xla/service:user_code",
    ],
)

py_library(
    name = "compile_stats",
    srcs = ["compile_stats.py"],
    deps = [":roles"],
)

py_library(
    name = "idle_stats",
    srcs = ["idle_stats.py"],
    deps = [
        ":profile",
        ":roles",
    ],
)

py_library(
    name = "xprof_device",
    srcs = ["xprof_device.py"],
    deps = [
        ":op_stats",
        ":profile",
        ":summary",
        "//profiler/protos:xplane_proto_py",
        "//xla/service:user_code",
    ],
)
