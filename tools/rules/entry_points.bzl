"""Shows the entry points of pyproject.toml to a test or program that lists this in `data`."""

def _entry_points_impl(ctx):
    names = ["METADATA", "entry_points.txt"]
    files = [ctx.actions.declare_file("%s/%s" % (ctx.label.name, name)) for name in names]
    ctx.actions.run(
        executable = ctx.executable._writer,
        arguments = [ctx.file._pyproject.path, files[0].dirname],
        inputs = [ctx.file._pyproject],
        outputs = files,
    )

    # The root of the runfiles is on Python's path.
    links = {"hlox.dist-info/" + file.basename: file for file in files}
    modules = [dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps]
    return [DefaultInfo(runfiles = ctx.runfiles(root_symlinks = links).merge_all(modules))]

entry_points = rule(
    implementation = _entry_points_impl,
    attrs = {
        "deps": attr.label_list(doc = "The modules that the entry points load.", providers = [PyInfo]),
        "_pyproject": attr.label(default = "//:pyproject.toml", allow_single_file = True),
        "_writer": attr.label(default = "//tools/wheel:discovery", executable = True, cfg = "target"),
    },
)
