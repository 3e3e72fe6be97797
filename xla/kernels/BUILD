load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:kernels"])

# All that a C library needs. It depends on nothing outside this folder.
cc_library(
    name = "kernels",
    deps = [
        ":abi",
        ":entropy",
        "//xla/kernels/attention",
        "//xla/kernels/dense",
        "//xla/kernels/fft",
        "//xla/kernels/scatter",
        "//xla/kernels/sort",
    ],
)

cc_test(
    name = "kernels_test",
    deps = [
        ":kernels",
        ":test_context",
    ],
)

cc_library(
    name = "float_mode",
    hdrs = ["float_mode.h"],
)

cc_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    linkopts = ["-pthread"],
)

# What compiled code and library functions may call, and the pool behind it.
cc_library(
    name = "abi",
    srcs = [
        "run_state.cc",
        "sharing.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "abi.h",
        "instruction_sets.h",
        "keeper.h",
        "run_state.h",
        "sharing.h",
        "thread_pool.h",
    ],
    deps = [
        ":float_mode",
        ":threads",
    ],
)

cc_library(
    name = "entropy",
    srcs = ["entropy.cc"],
    deps = [":abi"],
)

cc_library(
    name = "kept_forms",
    srcs = ["kept_forms.cc"],
    hdrs = ["kept_forms.h"],
    deps = [":abi"],
)

cc_library(
    name = "test_context",
    testonly = True,
    hdrs = ["test_context.h"],
    deps = [":abi"],
)

cc_test(
    name = "thread_pool_test",
    deps = [
        ":abi",
        ":float_mode",
        ":test_context",
        ":threads",
    ],
)

cc_library(
    name = "parallel_ranges",
    hdrs = ["parallel_ranges.h"],
    deps = [":abi"],
)
