load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:hlo"])

py_library(
    name = "annotations",
    srcs = ["annotations.py"],
    deps = [
        ":scanner",
        ":syntax",
        "//xla/hlo:attributes",
        "//xla/hlo:names",
        "//xla/hlo:sharding",
    ],
)

py_library(
    name = "literal_text",
    srcs = ["literal_text.py"],
    deps = [
        ":shape_text",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "module_header",
    srcs = ["module_header.py"],
    deps = [
        ":annotations",
        ":scanner",
        ":shape_text",
        ":size_text",
        ":stack_frames",
        ":syntax",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "parser",
    srcs = ["parser.py"],
    deps = [
        ":annotations",
        ":form",
        ":literal_text",
        ":module_header",
        ":scanner",
        ":shape_text",
        ":size_text",
        ":synchronous",
        ":syntax",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:limits",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:verifier",
        "//xla/hlo/ops:checks",
    ],
)

py_library(
    name = "printer",
    srcs = ["printer.py"],
    deps = [
        ":annotations",
        ":literal_text",
        ":module_header",
        ":syntax",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:names",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "scanner",
    srcs = ["scanner.py"],
    deps = [
        ":syntax",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "shape_text",
    srcs = ["shape_text.py"],
    deps = [
        ":size_text",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/dynamic:marks",
    ],
)

py_library(
    name = "syntax",
    srcs = ["syntax.py"],
    deps = [
        ":shape_text",
        ":size_text",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
    ],
)

py_library(
    name = "graphviz",
    srcs = ["graphviz.py"],
    deps = [
        ":literal_text",
        ":printer",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
    ],
)

py_library(
    name = "attribute_proto",
    srcs = ["attribute_proto.py"],
    deps = [
        ":syntax",
        ":value_proto",
        "//xla/hlo:attributes",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "form",
    srcs = ["form.py"],
    deps = [
        "//xla/hlo:attributes",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:verifier",
        "//xla/hlo/dynamic:marks",
        "//xla/hlo/dynamic:resolution",
        "//xla/hlo/ops:declaration",
        "//xla/hlo/ops:dynamic",
    ],
)

py_library(
    name = "proto",
    srcs = ["proto.py"],
    deps = [
        ":proto_literals",
        ":proto_reader",
        ":proto_writer",
        ":value_proto",
        "//xla:hlo_proto_py",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "proto_reader",
    srcs = ["proto_reader.py"],
    deps = [
        ":annotations",
        ":attribute_proto",
        ":form",
        ":module_header",
        ":proto_literals",
        ":size_proto",
        ":size_text",
        ":stack_frames",
        ":synchronous",
        ":syntax",
        ":value_proto",
        "//xla:hlo_proto_py",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo:verifier",
        "//xla/hlo/ops:declaration",
    ],
)

py_library(
    name = "proto_writer",
    srcs = ["proto_writer.py"],
    deps = [
        ":annotations",
        ":attribute_proto",
        ":module_header",
        ":proto_literals",
        ":size_proto",
        ":stack_frames",
        ":syntax",
        ":value_proto",
        "//xla:hlo_proto_py",
        "//xla/hlo:ir",
        "//xla/hlo:names",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo:symbolic",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "value_proto",
    srcs = ["value_proto.py"],
    deps = [
        "//xla:xla_data_proto_py",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:limits",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo/dynamic:marks",
        "//xla/hlo/ops:structure",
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
        ":literal_text",
        ":shape_text",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "parser_test",
    srcs = ["parser_test.py"],
    deps = [
        ":parser",
        ":printer",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:verifier",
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
        ":parser",
        ":printer",
        ":proto",
        "//xla:hlo_proto_py",
        "//xla:xla_data_proto_py",
        "//xla/hlo:attributes",
        "//xla/hlo:errors",
        "//xla/hlo:verifier",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "shape_text_test",
    srcs = ["shape_text_test.py"],
    deps = [
        ":shape_text",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "ffi_attributes",
    srcs = ["ffi_attributes.py"],
    deps = [
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
    ],
)

py_test(
    name = "ffi_attributes_test",
    srcs = ["ffi_attributes_test.py"],
    deps = [
        ":ffi_attributes",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "synchronous",
    srcs = ["synchronous.py"],
    deps = [
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo/ops:asynchronous",
        "//xla/hlo/ops:checks",
        "//xla/hlo/ops:dynamic",
    ],
)

py_library(
    name = "proto_literals",
    srcs = ["proto_literals.py"],
    deps = [
        ":value_proto",
        ":wire",
        "//xla:xla_data_proto_py",
        "//xla/hlo:aligned",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
    ],
)

py_test(
    name = "proto_literals_test",
    srcs = ["proto_literals_test.py"],
    deps = [
        ":proto",
        ":proto_literals",
        "//xla:hlo_proto_py",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "wire",
    srcs = ["wire.py"],
)

py_library(
    name = "stack_frames",
    srcs = ["stack_frames.py"],
    deps = ["//xla/hlo:attributes"],
)

py_library(
    name = "size_proto",
    srcs = ["size_proto.py"],
    deps = [
        ":syntax",
        "//xla/hlo:errors",
    ],
)

py_library(
    name = "size_text",
    srcs = ["size_text.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/hlo:sizes",
    ],
)

py_test(
    name = "size_text_test",
    srcs = ["size_text_test.py"],
    deps = [
        ":parser",
        ":printer",
        ":proto",
        ":size_text",
        "//xla/hlo:element_type",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
        "//xla/hlo:verifier",
        "//xla/hlo/testdata:samples",
    ],
)
