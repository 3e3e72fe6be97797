"""A static library of C++ targets. Bazel 7's own rule for that is still experimental."""

def _cc_archive_impl(ctx):
    merged = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    objects = [
        object
        for linker_input in merged.linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
        for object in library.pic_objects
    ]
    archive = ctx.actions.declare_file(ctx.label.name)
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    ctx.actions.run(
        executable = toolchain.ar_executable,
        # `q` keeps objects of different folders that have one name.
        arguments = ["qcsD", archive.path] + [object.path for object in objects],
        inputs = objects,
        outputs = [archive],
        mnemonic = "CcArchive",
    )
    return [DefaultInfo(files = depset([archive]), runfiles = ctx.runfiles([archive]))]

_cc_archive = rule(
    implementation = _cc_archive_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)

def cc_archive(name, deps):
    """The file `name`, with the objects of `deps` and of all that they depend on."""
    _cc_archive(name = name, deps = deps, tags = ["in_place"])
