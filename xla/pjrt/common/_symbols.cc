// The table of symbols, for the planners and the loader. They sit below xla/python in the layers,
// and this is too small to be worth pybind11's compile time.

#include <Python.h>

#include "xla/kernels/run_state.h"

namespace xla {
namespace {

PyObject* Registered(PyObject*, PyObject*) {
  PyObject* table = PyDict_New();
  if (table == nullptr) return nullptr;
  for (const auto& [name, address] : RegisteredSymbols()) {
    PyObject* number = PyLong_FromVoidPtr(address);
    const bool added = number != nullptr && PyDict_SetItemString(table, name.c_str(), number) == 0;
    Py_XDECREF(number);
    if (!added) {
      Py_DECREF(table);
      return nullptr;
    }
  }
  return table;
}

PyObject* LookUp(PyObject*, PyObject* arguments) {
  const char* name;
  if (!PyArg_ParseTuple(arguments, "s", &name)) return nullptr;
  return PyLong_FromVoidPtr(LookUpSymbol(name));
}

PyObject* Register(PyObject*, PyObject* arguments) {
  const char* name;
  unsigned long long address;
  if (!PyArg_ParseTuple(arguments, "sK", &name, &address)) return nullptr;
  RegisterSymbol(name, reinterpret_cast<void*>(address));
  Py_RETURN_NONE;
}

PyMethodDef functions[] = {{"registered", Registered, METH_NOARGS},
                           {"look_up", LookUp, METH_VARARGS},
                           {"register", Register, METH_VARARGS},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_symbols", nullptr, -1, functions};

}  // namespace
}  // namespace xla

PyMODINIT_FUNC PyInit__symbols() { return PyModule_Create(&xla::definition); }
