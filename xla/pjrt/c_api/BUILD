load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:c_api"])

cc_library(
    name = "conversions",
    srcs = [
        "element_types.cc",
        "messages.cc",
    ],
    hdrs = [
        "element_types.h",
        "messages.h",
    ],
    deps = [
        "//base:wire",
        "//third_party:absl",
        "//third_party:pjrt_c_api",
        "//xla/service:array_shape",
        "//xla/service:compiler",
    ],
)

cc_test(
    name = "messages_test",
    deps = [
        ":conversions",
        "//base:wire",
    ],
)
