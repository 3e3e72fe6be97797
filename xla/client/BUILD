load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:client"])

py_library(
    name = "computation",
    srcs = ["computation.py"],
    deps = [
        ":lazy",
        ":shape",
        "//xla/hlo:cost",
        "//xla/hlo:ir",
        "//xla/hlo/formats:graphviz",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
    ],
)

py_library(
    name = "lazy",
    srcs = ["lazy.py"],
    deps = [
        "//xla/hlo/formats:proto",
        "//xla/hlo/formats:value_proto",
    ],
)

py_library(
    name = "shape",
    srcs = ["shape.py"],
    deps = [
        ":lazy",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:shape_text",
    ],
)

py_library(
    name = "builder",
    srcs = ["builder.py"],
    deps = [
        ":computation",
        ":shape",
        "//xla/hlo:attributes",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:op_table",
        "//xla/hlo:sharding",
        "//xla/hlo:verifier",
        "//xla/hlo/dynamic:marks",
        "//xla/hlo/formats:syntax",
    ],
)

py_library(
    name = "ops",
    srcs = ["ops.py"],
    deps = [
        "//xla/client/operations:collective",
        "//xla/client/operations:elementwise",
        "//xla/client/operations:linear",
        "//xla/client/operations:movement",
        "//xla/client/operations:reduction",
        "//xla/client/operations:special",
        "//xla/client/operations:structure",
    ],
)

py_library(
    name = "records",
    srcs = ["records.py"],
    deps = [
        ":shape",
        "//xla/hlo:sizes",
        "//xla/hlo/formats:syntax",
    ],
)

py_test(
    name = "builder_test",
    srcs = ["builder_test.py"],
    deps = [
        ":builder",
        ":ops",
        ":records",
        ":shape",
        "//xla:xla_data_proto_py",
        "//xla/hlo:attributes",
        "//xla/hlo:verifier",
    ],
)

py_test(
    name = "computation_test",
    srcs = ["computation_test.py"],
    deps = [":computation"],
)

py_test(
    name = "records_test",
    srcs = ["records_test.py"],
    deps = [
        ":records",
        "//xla:xla_data_proto_py",
    ],
)

py_test(
    name = "shape_test",
    srcs = ["shape_test.py"],
    deps = [
        ":shape",
        "//xla:xla_data_proto_py",
    ],
)

py_library(
    name = "decompositions",
    srcs = ["decompositions.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
    ],
)
