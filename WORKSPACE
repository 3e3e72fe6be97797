# The name makes the repository root the Python package `hlox`.
workspace(name = "hlox")

load("//third_party:environment.bzl", "environment")
load("//tools/rules:version.bzl", "project_version")

environment(name = "environment")

project_version(
    name = "project",
    pyproject = "//:pyproject.toml",
)

register_toolchains("@environment//:python_toolchain")
