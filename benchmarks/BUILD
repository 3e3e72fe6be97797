load("//tools:defs.bzl", "py_binary")

package(default_visibility = ["//tools/layers:top"])

py_binary(
    name = "accuracy",
    srcs = ["accuracy.py"],
    deps = [
        "//tests/codegen:sweeps",
        "//xla/backends/cpu:host",
        "//xla/codegen/llvm:target",
        "//xla/hlo:element_type",
    ],
)
