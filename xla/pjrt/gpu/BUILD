load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "driver_api",
    hdrs = ["driver_api.h"],
)

cc_library(
    name = "driver",
    srcs = ["driver.cc"],
    hdrs = ["driver.h"],
    deps = [
        ":driver_api",
        "//third_party:absl",
    ],
)

cc_library(
    name = "library_call",
    srcs = ["library_call.cc"],
    hdrs = ["library_call.h"],
    deps = [
        ":driver_api",
        "//third_party:absl",
    ],
)
