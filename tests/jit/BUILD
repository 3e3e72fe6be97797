load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:top"])

py_test(
    name = "clustering_test",
    srcs = ["clustering_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
        "//jit:activity",
    ],
)

py_test(
    name = "compilation_test",
    srcs = ["compilation_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
        "//jit:activity",
        "//jit:auto_clustering",
        "//jit/tf2xla:compiler",
    ],
)

py_test(
    name = "explain_test",
    srcs = ["explain_test.py"],
    deps = [
        ":jit_testing",
        "//cli:main",
        "//framework:init",
    ],
)

py_library(
    name = "jit_testing",
    srcs = ["jit_testing.py"],
    deps = [
        "//framework:init",
        "//jit:activity",
        "//tests/framework:graph_testing",
    ],
)

py_test(
    name = "hot_ops_test",
    srcs = ["hot_ops_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
    ],
)

py_test(
    name = "sharding_test",
    srcs = ["sharding_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
        "//jit:activity",
        "//jit:xla_sharding",
        "//tests/framework:graph_testing",
    ],
)

py_test(
    name = "checks_test",
    srcs = ["checks_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
    ],
)

py_test(
    name = "varying_sizes_test",
    srcs = ["varying_sizes_test.py"],
    deps = [
        ":jit_testing",
        "//framework:init",
        "//jit:activity",
        "//jit:auto_clustering",
        "//jit/tf2xla:fallback",
        "//xla/backends/cpu:compiler",
        "//xla/hlo:sizes",
        "//xla/hlo:symbolic",
    ],
)
