# The name makes the repository root the Python package `hlox`.
workspace(name = "hlox")

load("//third_party:environment.bzl", "environment")
load("//third_party:pjrt_headers.bzl", "pjrt_headers")
load("//tools/rules:version.bzl", "project_version")

environment(name = "environment")

pjrt_headers(name = "pjrt_headers")

project_version(
    name = "project",
    pyproject = "//:pyproject.toml",
)

register_toolchains("@environment//:python_toolchain")
