load("//tools:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_binary(
    name = "random_shardings",
    srcs = ["random_shardings.py"],
    deps = [
        ":running",
        "//tests/fuzz:generator",
        "//xla/hlo:element_type",
        "//xla/hlo:emitter",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
        "//xla/hlo:sharding",
        "//xla/hlo/formats:printer",
        "//xla/passes:rewrite",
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
        "//benchmarks:timing",
        "//xla/hlo:op_table",
        "//xla/hlo/formats:shape_text",
        "//xla/python:xla_client",
    ],
)

py_library(
    name = "models",
    srcs = ["models.py"],
)

py_test(
    name = "builder_test",
    srcs = ["builder_test.py"],
    deps = [
        ":running",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "jax_test",
    srcs = ["jax_test.py"],
    deps = [
        "//tests/jax:both",
        "//xla/python:xla_client",
    ],
)

py_test(
    name = "ops_test",
    srcs = ["ops_test.py"],
    deps = [
        ":running",
        "//xla/passes:testing",
        "//xla/python:xla_client",
        "//xla/spmd:testing",
    ],
)

py_test(
    name = "random_shardings_test",
    srcs = ["random_shardings_test.py"],
    deps = [":random_shardings"],
)

py_test(
    name = "training_test",
    srcs = ["training_test.py"],
    deps = [
        ":compare_with_jaxlib",
        ":models",
        "//tests/jax:both",
        "//xla/python:xla_client",
    ],
)
