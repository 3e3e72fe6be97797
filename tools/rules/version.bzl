"""Hands the version in pyproject.toml to Starlark, which must know the wheel's name in advance."""

def _project_version_impl(ctx):
    for line in ctx.read(ctx.attr.pyproject).splitlines():
        if line.startswith("version = "):
            ctx.file("version.bzl", "VERSION = %s\n" % line.removeprefix("version = "))
            ctx.file("BUILD")
            return
    fail("%s has no version" % ctx.attr.pyproject)

project_version = repository_rule(
    implementation = _project_version_impl,
    attrs = {"pyproject": attr.label(mandatory = True)},
)
