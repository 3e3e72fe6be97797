load("//tools/rules:wheel.bzl", "py_wheel")

exports_files(["pyproject.toml"])

py_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    readme = "README.md",
    deps = [
        "//cli:main",
        "//xla/python:xla_client",
    ],
)
