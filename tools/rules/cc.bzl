"""C++ libraries and tests, the core shared library, and the shared objects that link to it."""

_CORE = "//xla/pjrt:core"
_CORE_PACKAGE = Label(_CORE).package
_CORE_FILE = "libhlox_core.so"

_WARNINGS = ["-Wall", "-Werror"]

# Each shared object gets its own hidden copy. That file says why.
_OLD_LIBSTDCXX = "//tools/rules:old_libstdcxx"
_WRAP = "-Wl,--wrap=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"

# tools/dev copies the outputs of targets with this tag into the source tree.
_IN_PLACE = ["in_place"]

def cc_library(name, copts = [], **kwargs):
    # Linked whole, since the core library can't know which symbols its extensions will need.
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

def cc_core_library(name, deps):
    """The one shared library that holds global state: `deps`, all they depend on, and Abseil.

    Args:
      name: must make the label //xla/pjrt:core, which every shared object links to.
      deps: cc_library targets.
    """
    if native.package_relative_label(name) != Label(_CORE):
        fail("the core library must be " + _CORE)
    cc_library(name = name + "_old_libstdcxx", srcs = [_OLD_LIBSTDCXX])
    native.cc_shared_library(
        name = name,
        deps = deps + [name + "_old_libstdcxx", "//third_party:absl"],
        exports_filter = ["//:__subpackages__", "@environment//:__pkg__"],
        shared_lib_name = _CORE_FILE,
        tags = _IN_PLACE,
        user_link_flags = ["-Wl,-soname," + _CORE_FILE, "-Wl,-z,defs", _WRAP],
        visibility = ["//visibility:public"],
    )

def cc_shared_object(name, srcs = [], copts = [], linkopts = [], data = [], tags = [], **kwargs):
    """A .so file that takes from the core library whichever of its `deps` are there.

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
    root = "/".join([".." for _ in native.package_name().split("/")])
    cc_binary(
        name = name,
        srcs = srcs + [_OLD_LIBSTDCXX],
        copts = ["-fvisibility=hidden"] + copts,
        data = data + [_CORE],
        dynamic_deps = [_CORE],
        # The same relative path serves runfiles, the checkout and the wheel.
        linkopts = ["-Wl,-rpath,$$ORIGIN/%s/%s" % (root, _CORE_PACKAGE), _WRAP] + linkopts,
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
