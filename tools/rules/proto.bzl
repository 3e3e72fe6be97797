"""Python modules and type stubs from .proto files."""

load("@environment//:python.bzl", "PYTHON")

_ProtoSourcesInfo = provider("A library's .proto files and all they import.", fields = ["files"])

# Mapping the root to hlox/ gives descriptors names that no other project registers, and makes
# generated modules import each other through the package hlox.
_PROTOC = """
set -e
python=$1 out=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"$python" -P -m grpc_tools.protoc -Ihlox=. --python_out="$scratch" --pyi_out="$scratch" "$@"
cp -R "$scratch"/hlox/. "$out"
"""

def _py_proto_library_impl(ctx):
    stems = [src.basename.removesuffix(".proto") + "_pb2" for src in ctx.files.srcs]
    modules = [ctx.actions.declare_file(stem + ".py") for stem in stems]
    outputs = modules + [ctx.actions.declare_file(stem + ".pyi") for stem in stems]
    sources = depset(ctx.files.srcs, transitive = [
        dep[_ProtoSourcesInfo].files
        for dep in ctx.attr.deps
    ])
    ctx.actions.run_shell(
        command = _PROTOC,
        arguments = [PYTHON, ctx.bin_dir.path] + ["hlox/" + src.path for src in ctx.files.srcs],
        inputs = sources,
        outputs = outputs,
        mnemonic = "Protoc",
        use_default_shell_env = True,
    )
    runfiles = ctx.runfiles(outputs).merge_all([
        dep[DefaultInfo].default_runfiles
        for dep in ctx.attr.deps
    ])
    imported = [dep[PyInfo].transitive_sources for dep in ctx.attr.deps]
    return [
        DefaultInfo(files = depset(outputs), runfiles = runfiles),
        PyInfo(transitive_sources = depset(modules, transitive = imported)),
        _ProtoSourcesInfo(files = sources),
    ]

_py_proto_library = rule(
    implementation = _py_proto_library_impl,
    attrs = {
        "deps": attr.label_list(providers = [_ProtoSourcesInfo]),
        "srcs": attr.label_list(allow_files = [".proto"], mandatory = True),
    },
)

def py_proto_library(name, tags = [], **kwargs):
    """Makes x_pb2.py and x_pb2.pyi of each x.proto in `srcs`; `deps` hold what they import."""
    _py_proto_library(name = name, tags = ["in_place"] + tags, **kwargs)
