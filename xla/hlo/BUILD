load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "attributes",
    srcs = ["attributes.py"],
)

py_library(
    name = "element_type",
    srcs = ["element_type.py"],
)

py_library(
    name = "emitter",
    srcs = ["emitter.py"],
    deps = [
        ":attributes",
        ":element_type",
        ":errors",
        ":ir",
        ":op_table",
        ":shape",
        ":sizes",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "errors",
    srcs = ["errors.py"],
)

py_library(
    name = "ir",
    srcs = ["ir.py"],
    deps = [
        ":attributes",
        ":shape",
    ],
)

py_library(
    name = "limits",
    srcs = ["limits.py"],
    deps = [
        ":errors",
        ":shape",
        ":sizes",
    ],
)

py_library(
    name = "linear_algebra",
    srcs = ["linear_algebra.py"],
    deps = [
        ":element_type",
        ":errors",
        ":ir",
        ":shape",
    ],
)

py_library(
    name = "names",
    srcs = ["names.py"],
)

py_library(
    name = "op_table",
    srcs = ["op_table.py"],
    deps = [
        ":element_type",
        ":errors",
        ":ir",
        ":shape",
        "//xla/hlo/ops:asynchronous",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:collective",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:dot_variants",
        "//xla/hlo/ops:dynamic",
        "//xla/hlo/ops:effects",
        "//xla/hlo/ops:elementwise",
        "//xla/hlo/ops:indexing",
        "//xla/hlo/ops:linear",
        "//xla/hlo/ops:movement",
        "//xla/hlo/ops:reduction",
        "//xla/hlo/ops:structure",
    ],
)

py_library(
    name = "shape",
    srcs = ["shape.py"],
    deps = [
        ":element_type",
        ":sizes",
    ],
)

py_library(
    name = "verifier",
    srcs = ["verifier.py"],
    deps = [
        ":errors",
        ":ir",
        ":limits",
        ":op_table",
        ":shape",
        ":sizes",
        "//xla/hlo/formats:size_text",
        "//xla/hlo/formats:syntax",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "cost",
    srcs = ["cost.py"],
    deps = [
        ":attributes",
        ":ir",
        ":op_table",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "sharding",
    srcs = ["sharding.py"],
    deps = [
        ":errors",
        "//xla/hlo/formats:syntax",
    ],
)

py_test(
    name = "cost_test",
    srcs = ["cost_test.py"],
    deps = [
        ":cost",
        "//xla/hlo/formats:parser",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "emitter_test",
    srcs = ["emitter_test.py"],
    deps = [
        ":attributes",
        ":element_type",
        ":emitter",
        ":ir",
        ":verifier",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:shape_text",
    ],
)

py_test(
    name = "op_table_test",
    srcs = ["op_table_test.py"],
    deps = [
        ":errors",
        ":ir",
        ":op_table",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:shape_text",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "sharding_test",
    srcs = ["sharding_test.py"],
    deps = [
        ":sharding",
        "//xla:xla_data_proto_py",
    ],
)

py_test(
    name = "verifier_test",
    srcs = ["verifier_test.py"],
    deps = [
        ":attributes",
        ":errors",
        ":verifier",
        "//xla/hlo/formats:parser",
    ],
)

py_library(
    name = "tuples",
    srcs = ["tuples.py"],
    deps = [":shape"],
)

py_library(
    name = "aligned",
    srcs = ["aligned.py"],
)

py_library(
    name = "parser",
    srcs = ["parser.py"],
    deps = ["//xla/hlo/formats:parser"],
)

py_library(
    name = "term",
    srcs = ["term.py"],
    deps = [
        ":element_type",
        ":emitter",
        ":ir",
    ],
)

py_library(
    name = "sizes",
    srcs = ["sizes.py"],
    deps = [":errors"],
)

py_test(
    name = "sizes_test",
    srcs = ["sizes_test.py"],
    deps = [":sizes"],
)

py_library(
    name = "symbolic",
    srcs = ["symbolic.py"],
    deps = [
        ":errors",
        ":ir",
        ":shape",
        ":sizes",
        ":verifier",
    ],
)

py_library(
    name = "size_inference",
    srcs = ["size_inference.py"],
    deps = [
        ":emitter",
        ":errors",
        ":ir",
        ":op_table",
        ":shape",
        ":size_values",
        ":sizes",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "size_values",
    srcs = ["size_values.py"],
    deps = [
        ":element_type",
        ":errors",
        ":ir",
        ":limits",
        ":sizes",
    ],
)
