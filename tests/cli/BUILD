load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "case",
    srcs = ["case.py"],
    data = ["//examples:dense_layer.hlo"],
    deps = ["//cli:main"],
)

py_test(
    name = "compile_test",
    srcs = ["compile_test.py"],
    deps = [":case"],
)

py_test(
    name = "errors_test",
    srcs = ["errors_test.py"],
    deps = [
        ":case",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "process_test",
    srcs = ["process_test.py"],
    deps = [":case"],
)

py_test(
    name = "run_test",
    srcs = ["run_test.py"],
    deps = [
        ":case",
        "//cli:program",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "stablehlo_test",
    srcs = ["stablehlo_test.py"],
    deps = [":case"],
)

py_test(
    name = "run_graph_test",
    srcs = ["run_graph_test.py"],
    data = ["//examples:dense_layer.pbtxt"],
    deps = [
        ":case",
        "//framework:init",
        "//framework/importer:graph_proto_py",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "dumps_test",
    srcs = ["dumps_test.py"],
    data = ["//tests/hlo/testdata:dumps"],
    deps = [
        ":case",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "limits_test",
    srcs = ["limits_test.py"],
    deps = [":case"],
)

py_test(
    name = "profile_test",
    srcs = ["profile_test.py"],
    data = [
        "//:entry_points",
        "//examples:dense_layer.pbtxt",
        "//tests/profiler/testdata:profiles",
    ],
    deps = [
        ":case",
        "//framework/importer:graph_proto_py",
        "//profiler:init",
        "//profiler/convert:summary",
        "//profiler/report:peaks",
    ],
)

py_test(
    name = "compile_library_test",
    srcs = ["compile_library_test.py"],
    deps = [
        ":case",
        "//tests/c_library:case",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "sizes_test",
    srcs = ["sizes_test.py"],
    data = [":exports"],
    deps = [":case"],
)

filegroup(
    name = "exports",
    srcs = glob(["*.jax_export"]),
)

py_test(
    name = "saved_model_test",
    srcs = ["saved_model_test.py"],
    data = ["//examples:dense_layer.pbtxt"],
    deps = [
        ":case",
        "//tests/framework:recordings",
    ],
)
