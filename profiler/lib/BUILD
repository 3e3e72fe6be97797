load("//tools:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//tools/layers:tracing"])

cc_library(
    name = "clock",
    srcs = ["clock.cc"],
    hdrs = ["clock.h"],
)

cc_library(
    name = "span_text",
    srcs = ["span_text.cc"],
    hdrs = ["span_text.h"],
)

cc_library(
    name = "traceme",
    hdrs = ["traceme.h"],
    deps = [":traceme_recorder"],
)

cc_library(
    name = "traceme_recorder",
    srcs = ["traceme_recorder.cc"],
    hdrs = ["traceme_recorder.h"],
    linkopts = ["-pthread"],
    deps = [
        ":clock",
        ":span_text",
    ],
)

cc_library(
    name = "memory_events",
    srcs = ["memory_events.cc"],
    hdrs = ["memory_events.h"],
    deps = [
        ":traceme",
        ":traceme_recorder",
    ],
)

cc_library(
    name = "xplane_writer",
    srcs = ["xplane_writer.cc"],
    hdrs = ["xplane_writer.h"],
    deps = [
        ":span_text",
        "//base:wire",
    ],
)

cc_library(
    name = "profiler_session",
    srcs = ["profiler_session.cc"],
    hdrs = [
        "profiler_interface.h",
        "profiler_session.h",
    ],
    deps = [
        ":clock",
        ":traceme_recorder",
        ":xplane_writer",
        "//third_party:absl",
    ],
)

cc_test(
    name = "traceme_test",
    deps = [":traceme"],
)
