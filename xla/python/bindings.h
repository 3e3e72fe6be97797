// What the pybind11 parts of the `_runtime` module share.

#ifndef HLOX_XLA_PYTHON_BINDINGS_H_
#define HLOX_XLA_PYTHON_BINDINGS_H_

#include <memory>
#include <string>

#include "pybind11/pybind11.h"
#include "xla/python/hot_types.h"

namespace xla::python {

namespace py = pybind11;

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
}

template <typename T>
T Check(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Takes the result of a call to CPython's API.
inline py::object Steal(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

inline PjRtBuffer& ToBuffer(py::handle object) {
  PjRtBuffer* buffer = UnwrapBuffer(object.ptr());
  if (buffer == nullptr) throw py::error_already_set();
  return *buffer;
}

// python_compiler.cc

// These read an hlox.xla.hlo.shape.Shape, an hlox.xla.service.request.Request and an
// hlox.xla.service.executable.Executable.
ArrayShape ToArrayShape(py::handle shape);
CompileOptions ToCompileOptions(py::handle request);
std::shared_ptr<Executable> ToExecutable(py::handle executable);

// `compiler` is an hlox.xla.python.compiler_bridge.Compiler.
void RegisterCompiler(const std::string& platform, py::handle compiler);

// python_callbacks.cc

// Returns the address of an FFI handler for JAX's Python callbacks, given that of jaxlib's. It
// calls `run(callback, operands, results)`, with (memoryview, element type, dims) for each array.
// That returns None, or the text of an error.
uintptr_t ServePythonCallbacks(uintptr_t jaxlib_handler, py::handle run);

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_BINDINGS_H_
