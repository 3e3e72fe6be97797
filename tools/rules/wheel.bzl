"""Packs Python targets, and all that they need at run time, into a wheel."""

load("@environment//:python.bzl", "WHEEL_TAG")
load("@project//:version.bzl", "VERSION")

def _py_wheel_impl(ctx):
    targets = [dep[DefaultInfo] for dep in ctx.attr.deps]
    launchers = [target.files_to_run.executable for target in targets]
    runfiles = depset(transitive = [target.default_runfiles.files for target in targets])

    # _solib holds Bazel's links to shared libraries that are packed at their own paths.
    files = [
        file
        for file in runfiles.to_list()
        if file not in launchers and not file.short_path.startswith(("_solib", "../"))
    ]
    wheel = ctx.actions.declare_file("hlox-%s-%s.whl" % (VERSION, WHEEL_TAG))
    ctx.actions.run(
        executable = ctx.executable._packer,
        arguments = [wheel.path, ctx.file.pyproject.path] + [
            "%s=%s" % (file.short_path, file.path)
            for file in files
        ],
        inputs = files + [ctx.file.pyproject, ctx.file.readme],
        outputs = [wheel],
        mnemonic = "Wheel",
    )
    return [DefaultInfo(files = depset([wheel]))]

py_wheel = rule(
    implementation = _py_wheel_impl,
    attrs = {
        "deps": attr.label_list(providers = [PyInfo]),
        "pyproject": attr.label(allow_single_file = True, mandatory = True),
        "readme": attr.label(allow_single_file = True, mandatory = True),
        "_packer": attr.label(default = "//tools/wheel:pack", executable = True, cfg = "target"),
    },
)
