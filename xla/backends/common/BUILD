load("//tools:defs.bzl", "py_library", "py_test")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "llvm_driver",
    srcs = ["llvm_driver.py"],
    deps = [
        ":side_by_side",
        "//xla/machine:description",
    ],
)

py_library(
    name = "lowered",
    srcs = ["lowered.py"],
    deps = [
        "//xla/codegen:kernel",
        "//xla/hlo:ir",
        "//xla/hlo/ops:records",
    ],
)

py_library(
    name = "plan_walker",
    srcs = ["plan_walker.py"],
    deps = [
        "//xla/codegen:buffer_plan",
        "//xla/hlo:ir",
    ],
)

py_library(
    name = "side_by_side",
    srcs = ["side_by_side.py"],
)

py_test(
    name = "side_by_side_test",
    srcs = ["side_by_side_test.py"],
    deps = [":side_by_side"],
)
