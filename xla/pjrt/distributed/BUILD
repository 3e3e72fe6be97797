load("//tools:defs.bzl", "cc_library")

package(default_visibility = ["//tools/layers:runtime"])

cc_library(
    name = "network",
    srcs = ["message.cc"],
    hdrs = [
        "message.h",
        "network.h",
    ],
    deps = [
        "//base:status_macros",
        "//third_party:absl",
        "//xla/pjrt/common:allocator",
    ],
)

cc_library(
    name = "mpi_network",
    srcs = ["mpi_network.cc"],
    hdrs = ["mpi_network.h"],
    linkopts = ["-ldl"],
    deps = [
        ":network",
        "//base:status_macros",
        "//third_party:absl",
    ],
)

cc_library(
    name = "world",
    srcs = [
        "conversation.cc",
        "world.cc",
    ],
    hdrs = [
        "conversation.h",
        "world.h",
    ],
    deps = [
        ":network",
        "//base:status_macros",
        "//third_party:absl",
        "//xla/kernels:threads",
    ],
)

cc_library(
    name = "run_terms",
    srcs = ["run_terms.cc"],
    hdrs = ["run_terms.h"],
    deps = [
        ":world",
        "//base:status_macros",
        "//xla/pjrt:pjrt_client",
        "//xla/service:compiler",
    ],
)
