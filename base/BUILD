load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:base"])

cc_library(
    name = "status_macros",
    hdrs = ["status_macros.h"],
    deps = ["//third_party:absl"],
)

cc_library(
    name = "wire",
    srcs = ["wire.cc"],
    hdrs = ["wire.h"],
)
