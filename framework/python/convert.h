// Between the C++ core and Python: NumPy arrays, and the classes of framework/core/defs.py.
//
// All of it needs the GIL. A function that fails leaves a Python exception pending, and returns
// null, false or nothing.

#ifndef HLOX_FRAMEWORK_PYTHON_CONVERT_H_
#define HLOX_FRAMEWORK_PYTHON_CONVERT_H_

#include <Python.h>

#include <memory>
#include <optional>

#include "framework/core/graph.h"
#include "framework/core/runtime.h"

namespace hlox::python {

struct Decref {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Ref = std::unique_ptr<PyObject, Decref>;

// Takes str, as UTF-8, or bytes.
bool ToString(PyObject* object, std::string& text);

// An attribute of a module, which is imported on first use.
Ref Import(const char* module, const char* name);

bool IsArray(PyObject* object);
bool IsArrayOf(PyObject* object, DataType type);
// Whether an array can stand for a constant: nothing writes its memory, which is aligned as ours
// is.
bool IsSettled(PyObject* array);

// Takes a NumPy array or scalar. With `borrow`, the tensor may use the array's memory.
std::optional<Tensor> ToTensor(PyObject* array, bool borrow = false);

// A writable array: it takes over the memory of an exclusive tensor, and copies any other's.
Ref ToArray(Tensor tensor);
// A read-only array that shares the tensor's memory.
Ref ViewAsArray(const Tensor& tensor);

Ref FromDataType(DataType type);
Ref FromAttr(const AttrValue& value);
std::optional<AttrValue> ToAttr(PyObject* value);

// A defs.NodeDef. Without a graph, its inputs are named "input0", "input1" and so on.
Ref FromNode(const Node& node, const Graph* graph = nullptr);
// A defs.FunctionDef.
Ref FromFunction(const Function& function);
std::optional<Function> ToFunction(PyObject* function_def);
// Takes a sequence of defs.NodeDef.
std::optional<Graph> ToGraph(PyObject* nodes);

inline constexpr char kRuntimeCapsule[] = "hlox.Runtime";
// The runtime in a Python Session's `runtime` attribute, which lasts as long as that object.
Runtime* ToRuntime(PyObject* capsule);

// Turns the pending exception into a status, and clears it. A KeyboardInterrupt becomes kCancelled
// and stays pending, for Session.run to raise.
absl::Status TakeException();
// Raises the class of framework/errors.py for the status's code, unless an exception is pending.
std::nullptr_t Raise(const absl::Status& status);

}  // namespace hlox::python

#endif  // HLOX_FRAMEWORK_PYTHON_CONVERT_H_
