load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:tracing"])

cc_library(
    name = "traceme",
    hdrs = ["traceme.h"],
    deps = [":traceme_recorder"],
)

cc_library(
    name = "traceme_recorder",
    srcs = ["traceme_recorder.cc"],
    hdrs = ["traceme_recorder.h"],
)

cc_test(
    name = "traceme_test",
    deps = [":traceme"],
)
