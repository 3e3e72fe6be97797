load("//tools:defs.bzl", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "jaxlib_test",
    srcs = ["jaxlib_test.py"],
    deps = [
        "//xla/hlo:cost",
        "//xla/hlo:parser",
        "//xla/hlo:printer",
        "//xla/hlo:proto",
        "//xla/hlo:verifier",
        "//xla/hlo/testdata:samples",
    ],
)
