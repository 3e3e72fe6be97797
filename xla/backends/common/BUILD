load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools/layers:backends"])

py_library(
    name = "llvm_driver",
    srcs = ["llvm_driver.py"],
    deps = ["//xla/machine:description"],
)
