"""A model as a C library that C and C++ targets can depend on."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

def _compile_model_impl(ctx):
    arguments = ctx.actions.args()
    arguments.add_all(["compile", ctx.files.model[0].path, "--emit", "library"])
    arguments.add_all(["--name", ctx.attr.library, "--cpu", ctx.attr.cpu])
    arguments.add_all(["--output", ctx.outputs.outs[0].dirname] + ctx.attr.flags)
    ctx.actions.run(
        executable = ctx.executable._hlox,
        arguments = [arguments],
        inputs = ctx.files.model + ctx.files.data,
        outputs = ctx.outputs.outs,
        env = {"CC": find_cpp_toolchain(ctx).compiler_executable},
        use_default_shell_env = True,
        mnemonic = "HloxCompile",
    )

_compile_model = rule(
    implementation = _compile_model_impl,
    attrs = {
        "cpu": attr.string(),
        "data": attr.label_list(allow_files = True),
        "flags": attr.string_list(),
        "library": attr.string(),
        "model": attr.label(allow_single_file = True, mandatory = True),
        "outs": attr.output_list(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        # Another configuration would build all of hlox a second time.
        "_hlox": attr.label(default = "//cli:main", executable = True, cfg = "target"),
    },
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)

def model_library(name, model, data = [], cpu = "x86-64-v3", flags = [], lapack = False, **kwargs):
    """A cc_library with `name`.h and lib`name`.a. It also makes lib`name`.so.

    Args:
      name: of the target, and of the library's files and functions.
      model: any file that `hlox compile` takes. For a SavedModel, its saved_model.pb.
      data: the other files of a SavedModel.
      cpu: as for --cpu. It is not "native", since a build's outputs may be shared.
      flags: more for `hlox compile`, such as ["--signature", "classify"].
      lapack: whether the model needs the system's LAPACK, as its header then says.
      **kwargs: attributes that all rules have, such as visibility.
    """
    header, archive = name + ".h", "lib%s.a" % name
    _compile_model(
        name = name + "_files",
        cpu = cpu,
        data = data,
        flags = flags,
        library = name,
        model = model,
        outs = [header, archive, "lib%s.so" % name],
        **kwargs
    )
    native.cc_library(
        name = name,
        srcs = [archive],
        hdrs = [header],
        includes = ["."],
        linkopts = (["-llapack", "-lblas"] if lapack else []) + ["-lstdc++", "-lm", "-pthread"],
        **kwargs
    )
