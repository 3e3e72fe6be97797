load("//tools:defs.bzl", "cc_binary", "cc_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

cc_library(
    name = "main",
    srcs = ["host.cc"],
    deps = [
        "//framework/core:executor",
        "//framework/core:standard_ops",
        "//jit/tf2xla:python_bridge",
        "//third_party:embedded_python",
    ],
)

# The registries are shared with the extensions that the compiler imports.
cc_binary(
    name = "host",
    dynamic_deps = ["//:framework"],
    deps = [
        ":main",
        "//jit/kernels:xla_ops",
    ],
)

cc_binary(
    name = "host_without_rewrite",
    dynamic_deps = ["//:framework"],
    deps = [
        ":main",
        "//jit/kernels:xla_ops_no_jit_rewrite_registration",
    ],
)

py_test(
    name = "host_test",
    srcs = ["host_test.py"],
    data = [
        ":host",
        ":host_without_rewrite",
    ],
    deps = [
        "//framework:errors",  # keep
        "//jit/tf2xla:bridge",  # keep
    ],
)
