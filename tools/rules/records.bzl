"""C++ headers from the Python declarations of library calls' records."""

load("@environment//:python.bzl", "PYTHON")
load(":cc.bzl", "cc_library")

def cc_records(name, namespace = "xla::records"):
    """A library with one generated header.

    Args:
      name: x_cc, for the header x.h with the records of x.py.
      namespace: of the C++ declarations.
    """
    module = name.removesuffix("_cc")
    sources = ["//xla/kernels/records:header.py", module + ".py"]
    native.genrule(
        name = module + "_header",
        srcs = sources,
        outs = [module + ".h"],
        cmd = "'%s' -I -S $(SRCS) %s > $@" % (PYTHON, namespace),
    )
    cc_library(name = name, hdrs = [module + ".h"], deps = ["//xla/kernels/records:reading"])
