"""Python libraries, programs and tests. `srcs` defaults to the file named like the target."""

def py_library(name, srcs = None, **kwargs):
    native.py_library(name = name, srcs = _sources(name, srcs), **kwargs)

def py_binary(name, srcs = None, **kwargs):
    native.py_binary(name = name, srcs = _sources(name, srcs), **kwargs)

def py_test(name, srcs = None, size = "medium", **kwargs):
    native.py_test(name = name, srcs = _sources(name, srcs), size = size, **kwargs)

def _sources(name, srcs):
    return [name + ".py"] if srcs == None else srcs
