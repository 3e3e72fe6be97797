load("//tools:defs.bzl", "py_binary", "py_library")

package(default_visibility = ["//tools/layers:top"])

py_binary(
    name = "random_shardings",
    srcs = ["random_shardings.py"],
    deps = [
        ":running",
        "//tests/fuzz:generator",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:printer",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/passes:rewrite",
        "//xla/passes:terms",
        "//xla/python:xla_client",
        "//xla/spmd:tiling",
    ],
)

py_library(
    name = "running",
    srcs = ["running.py"],
    deps = [
        "//tests:comparison",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:tuples",
        "//xla/interpreter:evaluator",
        "//xla/python:sharded",
        "//xla/python:xla_client",
        "//xla/spmd:tiling",
    ],
)

py_binary(
    name = "compare_with_jaxlib",
    srcs = ["compare_with_jaxlib.py"],
    deps = [
        ":models",
        "//xla/hlo:op_table",
        "//xla/hlo:shape_text",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "models",
    srcs = ["models.py"],
)
