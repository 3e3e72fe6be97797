// The Python types that every `execute` touches. They use CPython's own API, since pybind11's
// dispatch alone would take longer than a small program does. Python subclasses add the rest.

#ifndef HLOX_XLA_PYTHON_HOT_TYPES_H_
#define HLOX_XLA_PYTHON_HOT_TYPES_H_

#include <Python.h>

#include <memory>

#include "xla/pjrt/pjrt_client.h"

namespace xla::python {

// All of these need the GIL. Those that return a pointer give a new reference, or null with an
// exception set, and those that return bool give false with an exception set.

// errors.cc
bool AddErrorType(PyObject* module);
// Raises XlaRuntimeError, unless a signal handler's exception is the cause.
std::nullptr_t Raise(const absl::Status& status);

// traceback.cc
bool AddTracebackType(PyObject* module);
PyObject* CaptureTraceback();  // None while tracebacks are off.

// buffer.cc
bool AddBufferType(PyObject* module);
bool SetBufferClass(PyObject* subclass);  // What WrapBuffer makes.
PyObject* WrapBuffer(std::unique_ptr<PjRtBuffer> buffer, PyObject* device, PyObject* traceback);
PyObject* WrapBuffers(PjRtBuffers buffers, PyObject* device, PyObject* traceback);  // A list.
PjRtBuffer* UnwrapBuffer(PyObject* object);                                         // Borrowed.
PyObject* LiveBuffers();  // A list, newest first.

// launcher.cc
bool AddLauncherType(PyObject* module);
// `devices` is a tuple of the Python objects of the executable's devices.
void Arm(PyObject* launcher, std::shared_ptr<PjRtLoadedExecutable> executable, PyObject* devices);
bool IsLauncher(PyObject* object);

// Owns a reference.
struct Decref {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Owned = std::unique_ptr<PyObject, Decref>;

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_HOT_TYPES_H_
