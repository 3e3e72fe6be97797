load("//tools:defs.bzl", "py_binary", "py_test")

package(default_visibility = ["//tools/layers:top"])

exports_files([
    "dense_layer.hlo",
    "dense_layer.pbtxt",
])

# What the manual's examples read.
filegroup(
    name = "files",
    srcs = glob([
        "*.hlo",
        "*.pbtxt",
    ]),
)

py_binary(
    name = "make_transformer",
    srcs = ["make_transformer.py"],
)

py_binary(
    name = "transformer",
    srcs = ["transformer.py"],
    data = ["transformer.hlo"],
    deps = ["//xla/python:xla_client"],
)

py_test(
    name = "transformer_test",
    srcs = ["transformer_test.py"],
    deps = [
        ":make_transformer",
        ":transformer",
        "//xla/python:xla_client",
    ],
)
