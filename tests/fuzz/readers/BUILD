load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "campaign",
    srcs = ["campaign.py"],
    deps = [
        ":formats",
        ":trials",
        "//tests/fuzz:isolation",
    ],
)

py_library(
    name = "formats",
    srcs = ["formats.py"],
    data = [
        "//tests/cli:exports",
        "//tests/hlo/testdata:dumps",
        "//tests/profiler/testdata:profiles",
        "//tests/runtime:stored_executables",
    ],
    deps = [
        ":graph_samples",
        ":model_folders",
        ":mutations",
        ":trials",
        "//framework/importer:graph_proto_py",
        "//profiler/internal:_pywrap_profiler",
        "//profiler/protos:xplane_proto_py",
        "//tests/fuzz:generator",
        "//xla:hlo_proto_py",
        "//xla/hlo:ir",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:proto",
        "//xla/hlo/testdata:samples",
        "//xla/python:xla_client",
        "//xla/service:cpu",
        "//xla/service:request",
        "//xla/service:stored_form",
    ],
)

py_binary(
    name = "fuzz",
    srcs = ["fuzz.py"],
    deps = [
        ":campaign",
        ":formats",
        "//cli:progress",
    ],
)

py_library(
    name = "graph_samples",
    srcs = ["graph_samples.py"],
    data = ["//tests/framework:lowered_graphs.json.xz"],
    deps = [
        "//framework/core:defs",
        "//framework/core:op_defs",
        "//framework/importer:graph_proto_py",
        "//jit/tf2xla/testing:case",
        "//jit/tf2xla/testing:cases",
        "//tests/framework:recordings",
    ],
)

py_library(
    name = "mutations",
    srcs = ["mutations.py"],
)

py_test(
    name = "readers_test",
    srcs = ["readers_test.py"],
    deps = [
        ":campaign",
        ":formats",
    ],
)

py_library(
    name = "trials",
    srcs = ["trials.py"],
    deps = [
        ":model_folders",
        "//cli:errors",
        "//cli:file_kinds",
        "//cli:graphs",
        "//cli:inputs",
        "//cli:program",
        "//cli:reading",
        "//cli:run",
        "//framework/api:saved_model",
        "//profiler/convert:summary",
        "//profiler/convert:xplane_reader",
        "//profiler/convert:xplane_to_tools_data",
        "//profiler/report:html_page",
        "//profiler/report:text",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:proto",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "model_folders",
    srcs = ["model_folders.py"],
    deps = [
        ":mutations",
        "//framework/importer:saved_model_proto_py",
        "//framework/importer:sorted_table",
        "//tests/framework:recordings",
        "//xla/hlo/formats:wire",
    ],
)
