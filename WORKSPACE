# The name makes the repository root the Python package `hlox`.
workspace(name = "hlox")

load("//third_party:environment.bzl", "environment")

environment(name = "environment")

register_toolchains("@environment//:python_toolchain")
