"""The macros that BUILD files load. docs/contributing.md describes them."""

load(
    "//tools/rules:cc.bzl",
    _cc_binary = "cc_binary",
    _cc_library = "cc_library",
    _cc_shared_library = "cc_shared_library",
    _cc_shared_object = "cc_shared_object",
    _cc_test = "cc_test",
    _pybind_extension = "pybind_extension",
)
load(
    "//tools/rules:model_library.bzl",
    _model_library = "model_library",
)
load(
    "//tools/rules:proto.bzl",
    _py_proto_library = "py_proto_library",
)
load(
    "//tools/rules:python.bzl",
    _py_binary = "py_binary",
    _py_library = "py_library",
    _py_test = "py_test",
)

cc_binary = _cc_binary
cc_shared_library = _cc_shared_library
cc_library = _cc_library
cc_shared_object = _cc_shared_object
cc_test = _cc_test
model_library = _model_library
py_binary = _py_binary
py_library = _py_library
py_proto_library = _py_proto_library
py_test = _py_test
pybind_extension = _pybind_extension
