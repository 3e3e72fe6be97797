load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "host",
    srcs = ["host.py"],
    deps = ["//xla/codegen/llvm:target"],
)

py_test(
    name = "host_test",
    srcs = ["host_test.py"],
    deps = [":host"],
)

py_library(
    name = "jit",
    srcs = ["jit.py"],
    deps = ["//xla/codegen/llvm:target"],
)

py_test(
    name = "jit_test",
    srcs = ["jit_test.py"],
    deps = [
        ":host",
        ":jit",
    ],
)
