load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "annotations",
    srcs = ["annotations.py"],
    deps = [
        ":attributes",
        ":names",
        ":scanner",
        ":sharding",
        ":syntax",
    ],
)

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
    name = "literal_text",
    srcs = ["literal_text.py"],
    deps = [
        ":element_type",
        ":errors",
        ":shape",
        ":shape_text",
    ],
)

py_library(
    name = "module_header",
    srcs = ["module_header.py"],
    deps = [
        ":annotations",
        ":attributes",
        ":errors",
        ":ir",
        ":scanner",
        ":shape",
        ":shape_text",
        ":syntax",
        "//xla/hlo/ops:checks",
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
        ":limits",
        ":shape",
        "//xla/hlo/ops:asynchronous",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:collective",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:dot_variants",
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
    name = "parser",
    srcs = ["parser.py"],
    deps = [
        ":annotations",
        ":attributes",
        ":errors",
        ":form",
        ":ir",
        ":limits",
        ":literal_text",
        ":module_header",
        ":op_table",
        ":scanner",
        ":shape",
        ":shape_text",
        ":synchronous",
        ":syntax",
        ":verifier",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "printer",
    srcs = ["printer.py"],
    deps = [
        ":annotations",
        ":element_type",
        ":ir",
        ":literal_text",
        ":module_header",
        ":names",
        ":op_table",
        ":shape",
        ":syntax",
    ],
)

py_library(
    name = "scanner",
    srcs = ["scanner.py"],
    deps = [
        ":errors",
        ":syntax",
    ],
)

py_library(
    name = "shape",
    srcs = ["shape.py"],
    deps = [":element_type"],
)

py_library(
    name = "shape_text",
    srcs = ["shape_text.py"],
    deps = [
        ":element_type",
        ":errors",
        ":limits",
        ":shape",
    ],
)

py_library(
    name = "syntax",
    srcs = ["syntax.py"],
    deps = [
        ":attributes",
        ":errors",
        ":limits",
        ":shape",
        ":shape_text",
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
        ":syntax",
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
    ],
)

py_library(
    name = "graphviz",
    srcs = ["graphviz.py"],
    deps = [
        ":ir",
        ":literal_text",
        ":op_table",
        ":printer",
    ],
)

py_library(
    name = "attribute_proto",
    srcs = ["attribute_proto.py"],
    deps = [
        ":attributes",
        ":syntax",
        ":value_proto",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "form",
    srcs = ["form.py"],
    deps = [
        ":attributes",
        ":ir",
        ":op_table",
        ":shape",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "proto",
    srcs = ["proto.py"],
    deps = [
        ":errors",
        ":ir",
        ":proto_literals",
        ":proto_reader",
        ":proto_writer",
        ":value_proto",
        "//xla:hlo_proto_py",
    ],
)

py_library(
    name = "proto_reader",
    srcs = ["proto_reader.py"],
    deps = [
        ":annotations",
        ":attribute_proto",
        ":attributes",
        ":errors",
        ":form",
        ":ir",
        ":module_header",
        ":op_table",
        ":proto_literals",
        ":shape",
        ":sharding",
        ":synchronous",
        ":syntax",
        ":value_proto",
        ":verifier",
        "//xla:hlo_proto_py",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "proto_writer",
    srcs = ["proto_writer.py"],
    deps = [
        ":annotations",
        ":attribute_proto",
        ":ir",
        ":names",
        ":op_table",
        ":proto_literals",
        ":shape",
        ":sharding",
        ":syntax",
        ":value_proto",
        "//xla:hlo_proto_py",
    ],
)

py_library(
    name = "sharding",
    srcs = ["sharding.py"],
    deps = [
        ":errors",
        ":syntax",
    ],
)

py_library(
    name = "value_proto",
    srcs = ["value_proto.py"],
    deps = [
        ":element_type",
        ":errors",
        ":limits",
        ":shape",
        "//xla:xla_data_proto_py",
        "//xla/hlo/ops:structure",
    ],
)

py_test(
    name = "cost_test",
    srcs = ["cost_test.py"],
    deps = [
        ":cost",
        ":parser",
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
        ":printer",
        ":shape_text",
        ":verifier",
    ],
)

py_test(
    name = "graphviz_test",
    srcs = ["graphviz_test.py"],
    deps = [
        ":graphviz",
        ":parser",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "literal_text_test",
    srcs = ["literal_text_test.py"],
    deps = [
        ":element_type",
        ":errors",
        ":literal_text",
        ":shape",
        ":shape_text",
    ],
)

py_test(
    name = "op_table_test",
    srcs = ["op_table_test.py"],
    deps = [
        ":errors",
        ":ir",
        ":op_table",
        ":parser",
        ":shape_text",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "parser_test",
    srcs = ["parser_test.py"],
    deps = [
        ":attributes",
        ":errors",
        ":parser",
        ":printer",
        ":verifier",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "printer_test",
    srcs = ["printer_test.py"],
    deps = [
        ":parser",
        ":printer",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "proto_test",
    srcs = ["proto_test.py"],
    deps = [
        ":errors",
        ":parser",
        ":printer",
        ":proto",
        ":verifier",
        "//xla:hlo_proto_py",
        "//xla:xla_data_proto_py",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "shape_text_test",
    srcs = ["shape_text_test.py"],
    deps = [
        ":errors",
        ":shape_text",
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
        ":parser",
        ":verifier",
    ],
)

py_library(
    name = "tuples",
    srcs = ["tuples.py"],
    deps = [":shape"],
)

py_library(
    name = "ffi_attributes",
    srcs = ["ffi_attributes.py"],
    deps = [
        ":element_type",
        ":errors",
    ],
)

py_test(
    name = "ffi_attributes_test",
    srcs = ["ffi_attributes_test.py"],
    deps = [
        ":errors",
        ":ffi_attributes",
    ],
)

py_library(
    name = "synchronous",
    srcs = ["synchronous.py"],
    deps = [
        ":emitter",
        ":errors",
        ":ir",
        ":op_table",
        ":shape",
        "//xla/hlo/ops:asynchronous",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "aligned",
    srcs = ["aligned.py"],
)

py_library(
    name = "proto_literals",
    srcs = ["proto_literals.py"],
    deps = [
        ":aligned",
        ":errors",
        ":ir",
        ":value_proto",
        "//xla:xla_data_proto_py",
    ],
)

py_test(
    name = "proto_literals_test",
    srcs = ["proto_literals_test.py"],
    deps = [
        ":element_type",
        ":emitter",
        ":errors",
        ":ir",
        ":proto",
        ":proto_literals",
        ":shape",
        "//xla:hlo_proto_py",
    ],
)
