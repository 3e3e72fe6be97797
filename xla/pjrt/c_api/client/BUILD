load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:c_api"])

cc_library(
    name = "client",
    srcs = [
        "api.cc",
        "api.h",
        "buffer.cc",
        "buffer.h",
        "client.cc",
        "executable.cc",
        "executable.h",
    ],
    hdrs = ["client.h"],
    linkopts = ["-ldl"],
    deps = [
        "//base:status_macros",
        "//third_party:absl",
        "//third_party:pjrt_c_api",
        "//xla/pjrt:pjrt_client",
        "//xla/pjrt/c_api:conversions",
    ],
)
