// The registries, for Python. Like xla/pjrt/common/_symbols.cc, it is too small for pybind11.

#include <Python.h>

#include "xla/pjrt/ffi/registry.h"

namespace xla::ffi {
namespace {

using Address = unsigned long long;

PyObject* AddHandlers(PyObject*, PyObject* arguments) {
  const char *platform, *target;
  Address stages[4];
  if (!PyArg_ParseTuple(arguments, "sy(KKKK)", &platform, &target, &stages[0], &stages[1],
                        &stages[2], &stages[3])) {
    return nullptr;
  }
  Handlers handlers;
  for (int i = 0; i < 4; ++i) handlers[i] = reinterpret_cast<XLA_FFI_Handler*>(stages[i]);
  RegisterHandlers(platform, target, handlers);
  Py_RETURN_NONE;
}

PyObject* HasHandlers(PyObject*, PyObject* arguments) {
  const char *platform, *target;
  if (!PyArg_ParseTuple(arguments, "sy", &platform, &target)) return nullptr;
  return PyBool_FromLong(FindHandlers(platform, target).has_value());
}

PyObject* AddType(PyObject*, PyObject* arguments) {
  const char* name;
  Address id_address, info_address;
  if (!PyArg_ParseTuple(arguments, "sKK", &name, &id_address, &info_address)) return nullptr;
  auto* id = reinterpret_cast<XLA_FFI_TypeId*>(id_address);
  const auto* info = reinterpret_cast<const XLA_FFI_TypeInfo*>(info_address);
  id->type_id = RegisterType(name, id->type_id, info != nullptr ? info->deleter : nullptr);
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {{"add_handlers", AddHandlers, METH_VARARGS},
                           {"has_handlers", HasHandlers, METH_VARARGS},
                           {"add_type", AddType, METH_VARARGS},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_registry", nullptr, -1, functions};

}  // namespace
}  // namespace xla::ffi

PyMODINIT_FUNC PyInit__registry() { return PyModule_Create(&xla::ffi::definition); }
