load("//tools:defs.bzl", "cc_binary", "model_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

exports_files(["service.c"])

model_library(
    name = "model",
    cpu = "x86-64",
    model = "model.hlo",
)

cc_binary(
    name = "service",
    srcs = ["service.c"],
    deps = [":model"],
)

py_test(
    name = "service_test",
    srcs = ["service_test.py"],
    data = [":service"],
)
