load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:profiler"])

py_library(
    name = "finding",
    srcs = ["finding.py"],
    deps = ["//profiler/convert:op_stats"],
)

py_library(
    name = "kernels",
    srcs = ["kernels.py"],
    deps = [
        ":finding",
        "//profiler/convert:op_stats",
        "//profiler/convert:profile",
        "//profiler/convert:summary",
        "//profiler/report:units",
    ],
)

py_library(
    name = "pauses",
    srcs = ["pauses.py"],
    deps = [
        ":finding",
        "//profiler/convert:op_stats",
        "//profiler/convert:roles",
        "//profiler/convert:summary",
        "//profiler/report:units",
    ],
)

py_library(
    name = "ranking",
    srcs = ["ranking.py"],
    deps = [
        ":finding",
        ":kernels",
        ":pauses",
        ":recompiles",
        "//profiler/convert:summary",
    ],
)

py_library(
    name = "recompiles",
    srcs = ["recompiles.py"],
    deps = [
        ":finding",
        "//profiler/convert:summary",
        "//profiler/report:units",
    ],
)

py_test(
    name = "ranking_test",
    srcs = ["ranking_test.py"],
    deps = [
        ":kernels",
        ":ranking",
        "//profiler/convert:profile_testlib",
    ],
)
