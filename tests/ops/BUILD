load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_library(
    name = "conversion_cases",
    srcs = ["conversion_cases.py"],
    deps = [
        ":harness",
        ":samples",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "effects_test",
    srcs = ["effects_test.py"],
    deps = [
        ":harness",
        "//tests:engines",
        "//xla/hlo:element_type",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "elementwise_cases",
    srcs = ["elementwise_cases.py"],
    deps = [
        ":harness",
        ":samples",
        "//xla/hlo:element_type",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "harness",
    srcs = ["harness.py"],
    deps = [
        "//tests:comparison",
        "//tests:engines",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
    ],
)

py_library(
    name = "linear_cases",
    srcs = ["linear_cases.py"],
    deps = [
        ":harness",
        ":reduction_cases",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "movement_cases",
    srcs = ["movement_cases.py"],
    deps = [
        ":harness",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "ops_test",
    srcs = ["ops_test.py"],
    shard_count = 4,
    deps = [
        ":groups",
        ":harness",
        "//tests:engines",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "reduction_cases",
    srcs = ["reduction_cases.py"],
    deps = [
        ":harness",
        ":samples",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "samples",
    srcs = ["samples.py"],
    deps = [
        ":harness",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "structure_cases",
    srcs = ["structure_cases.py"],
    deps = [
        ":harness",
        "//tests:engines",
        "//xla/hlo:element_type",
    ],
)

py_library(
    name = "groups",
    srcs = ["groups.py"],
    deps = [
        ":composite_cases",
        ":conversion_cases",
        ":elementwise_cases",
        ":linear_cases",
        ":movement_cases",
        ":reduction_cases",
        ":structure_cases",
    ],
)

py_library(
    name = "composite_cases",
    srcs = ["composite_cases.py"],
    deps = [
        ":harness",
        "//xla/hlo:element_type",
    ],
)

py_test(
    name = "barrier_test",
    srcs = ["barrier_test.py"],
    deps = [
        ":structure_cases",
        "//tests:engines",
        "//xla/python:xla_client",
    ],
)
