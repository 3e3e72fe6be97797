load("//tools:defs.bzl", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "jaxlib_test",
    srcs = ["jaxlib_test.py"],
    deps = [
        "//xla/hlo:cost",
        "//xla/hlo:verifier",
        "//xla/hlo/formats:parser",
        "//xla/hlo/formats:printer",
        "//xla/hlo/formats:proto",
        "//xla/hlo/testdata:samples",
    ],
)

py_test(
    name = "dynamic_shapes_test",
    srcs = ["dynamic_shapes_test.py"],
    deps = [
        "//xla/hlo:errors",
        "//xla/python:xla_client",
    ],
)
