load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "call",
    srcs = ["call.py"],
    deps = ["//xla/hlo:ir"],
)

py_library(
    name = "contraction",
    srcs = ["contraction.py"],
    deps = [":dense_plan"],
)

py_library(
    name = "convolution",
    srcs = ["convolution.py"],
    deps = [
        ":call",
        ":contraction",
        ":dense_plan",
        ":window_segments",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "convolution_test",
    srcs = ["convolution_test.py"],
    deps = [
        ":convolution",
        ":dense_testing",
        "//xla/hlo:attributes",
        "//xla/hlo:element_type",
        "//xla/hlo:op_table",
        "//xla/interpreter:evaluator",
    ],
)

py_library(
    name = "dense_plan",
    srcs = ["dense_plan.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "dense_testing",
    testonly = True,
    srcs = ["dense_testing.py"],
    data = ["//xla/pjrt/cpu/dense:libtest_entry.so"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:op_table",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "dot",
    srcs = ["dot.py"],
    deps = [
        ":call",
        ":contraction",
        ":dense_plan",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_test(
    name = "dot_test",
    srcs = ["dot_test.py"],
    deps = [
        ":dense_testing",
        ":dot",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "fft",
    srcs = ["fft.py"],
    deps = [
        ":call",
        "//xla/hlo:element_type",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "lapack",
    srcs = ["lapack.py"],
    deps = [
        ":call",
        "//xla/hlo:errors",
        "//xla/hlo:ir",
        "//xla/hlo:linear_algebra",
        "//xla/hlo:shape",
    ],
)

py_library(
    name = "window_segments",
    srcs = ["window_segments.py"],
    deps = ["//xla/hlo:attributes"],
)
