load("//tools:defs.bzl", "py_library")

package(default_visibility = ["//tools:__subpackages__"])

py_library(name = "checkout")
