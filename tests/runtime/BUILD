load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

# One for each format version. They never change.
filegroup(
    name = "stored_executables",
    srcs = glob(["*.hlox"]),
)

py_test(
    name = "buffer_test",
    srcs = ["buffer_test.py"],
    deps = [
        ":support",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "client_test",
    srcs = ["client_test.py"],
    deps = [
        ":support",
        "//xla/python:backends",
        "//xla/python:platforms",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "collectives_test",
    srcs = ["collectives_test.py"],
    deps = [
        ":support",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "executable_test",
    srcs = ["executable_test.py"],
    deps = [
        ":support",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
        "//xla/service:request",
    ],
)

py_test(
    name = "host_calls_test",
    srcs = ["host_calls_test.py"],
    deps = [
        ":support",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "process_test",
    srcs = ["process_test.py"],
    deps = [":support"],
)

py_test(
    name = "scheduling_test",
    srcs = ["scheduling_test.py"],
    deps = [
        ":support",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "storage_test",
    srcs = ["storage_test.py"],
    data = [":stored_executables"],
    deps = [
        ":support",
        "//xla/backends/cpu:compiler",
        "//xla/python:xla_client",
        "//xla/service:stored_form",
    ],
)

py_library(
    name = "support",
    srcs = ["support.py"],
    deps = [
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "optimized_module_test",
    srcs = ["optimized_module_test.py"],
    deps = [
        ":support",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "plugin_client_test",
    srcs = ["plugin_client_test.py"],
    deps = [
        "//xla/python:_runtime",
        "//xla/python:plugin_compiler",
        "//xla/python:xla_client",
        "//xla/python:xla_extension",
    ],
)

py_test(
    name = "cache_faults_test",
    srcs = ["cache_faults_test.py"],
    deps = [":support"],  # keep
)

py_test(
    name = "packed_weights_test",
    srcs = ["packed_weights_test.py"],
    deps = [
        ":support",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "any_size_test",
    srcs = ["any_size_test.py"],
    deps = [
        ":support",
        "//profiler:init",
        "//profiler/protos:xplane_proto_py",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "shared_weights_test",
    srcs = ["shared_weights_test.py"],
    deps = [
        "//xla/backends/cpu:compiler",
        "//xla/python:xla_client",
        "//xla/service:shared_literals",
    ],
)
