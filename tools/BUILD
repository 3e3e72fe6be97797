load(":defs.bzl", "py_library")

package(default_visibility = [":__subpackages__"])

py_library(name = "checkout")
