"""C++ libraries and tests, the libraries of global state, and the shared objects that use them."""

_WARNINGS = ["-Wall", "-Werror"]

# Each shared object gets its own hidden copy. That file says why.
_OLD_LIBSTDCXX = "//tools/rules:old_libstdcxx"
_WRAP = "-Wl,--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"

# tools/dev copies the outputs of targets with this tag into the source tree.
_IN_PLACE = ["in_place"]

def cc_library(name, copts = [], **kwargs):
    # Linked whole, since a shared library can't know which symbols its extensions will need.
    native.cc_library(
        name = name,
        copts = _WARNINGS + copts,
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def cc_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = _WARNINGS + copts, **kwargs)

def cc_test(name, srcs = None, copts = [], deps = [], size = "small", **kwargs):
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        copts = _WARNINGS + copts,
        deps = deps + ["//third_party:gtest_main"],
        linkstatic = True,
        size = size,
        **kwargs
    )

def cc_shared_library(name, deps, dynamic_deps = []):
    """libhlox_`name`.so, for the root package: `deps` and all that they depend on.

    Args:
      name: the target's name.
      deps: cc_library targets.
      dynamic_deps: other such libraries, whose contents are left out of this one.
    """
    file = "libhlox_%s.so" % name
    cc_library(name = name + "_old_libstdcxx", srcs = [_OLD_LIBSTDCXX])
    native.cc_shared_library(
        name = name,
        deps = deps + [name + "_old_libstdcxx"],
        dynamic_deps = dynamic_deps,
        exports_filter = ["//:__subpackages__", "@environment//:__pkg__"],
        shared_lib_name = file,
        tags = _IN_PLACE,
        user_link_flags = ["-Wl,-soname," + file, "-Wl,-rpath,$ORIGIN", "-Wl,-z,defs", _WRAP],
        visibility = ["//visibility:public"],
    )

def cc_shared_object(name, srcs = [], copts = [], linkopts = [], data = [], tags = [], **kwargs):
    """A .so file that takes from the shared libraries whichever of its `deps` are there.

    Its other deps are linked in. Its own sources export only what they mark as visible.

    Args:
      name: the file's name, ending in .so.
      srcs: as for cc_binary.
      copts: as for cc_binary.
      linkopts: as for cc_binary.
      data: as for cc_binary.
      tags: as for cc_binary.
      **kwargs: other attributes of cc_binary, such as deps.
    """
    folders = native.package_name().split("/")
    root = "/".join([".." for _ in folders])

    # The extensions of these two folders lie below the framework.
    shared = ["//:core"] if folders[0] in ("profiler", "xla") else ["//:core", "//:framework"]
    cc_binary(
        name = name,
        srcs = srcs + [_OLD_LIBSTDCXX],
        copts = ["-fvisibility=hidden"] + copts,
        data = data + shared,
        dynamic_deps = shared,
        # The same relative path serves runfiles, the checkout and the wheel.
        linkopts = ["-Wl,-rpath,$$ORIGIN/" + root, _WRAP] + linkopts,
        linkshared = True,
        tags = _IN_PLACE + tags,
        **kwargs
    )

def pybind_extension(name, srcs, deps = [], visibility = None, **kwargs):
    """The Python module `name`, with the type stub `name`.pyi if there is one.

    Args:
      name: the module's name, as in PYBIND11_MODULE, and the target that Python code depends on.
      srcs: the bindings.
      deps: cc_library targets.
      visibility: of the Python target.
      **kwargs: other attributes of cc_shared_object.
    """
    cc_shared_object(
        name = name + ".so",
        srcs = srcs,
        deps = deps + ["//third_party:pybind11"],
        **kwargs
    )
    native.py_library(
        name = name,
        data = [name + ".so"] + native.glob([name + ".pyi"], allow_empty = True),
        visibility = visibility,
    )
