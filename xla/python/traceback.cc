// A stack, captured as code objects and offsets. Names and lines are worked out only if asked for.

#include "absl/container/inlined_vector.h"
#include "xla/python/hot_types.h"

namespace xla::python {
namespace {

struct Entry {
  PyCodeObject* code;
  int offset;
};

struct RawTraceback {
  PyVarObject base;
  Entry entries[1];
};

PyTypeObject* type = nullptr;
bool enabled = true;

absl::Span<Entry> Entries(PyObject* self) {
  return absl::MakeSpan(reinterpret_cast<RawTraceback*>(self)->entries, Py_SIZE(self));
}

void Dealloc(PyObject* self) {
  for (const Entry& entry : Entries(self)) Py_DECREF(entry.code);
  PyObject_Free(self);
  Py_DECREF(type);
}

PyObject* Lines(PyObject* self, PyObject*) {
  Owned lines(PyList_New(0));
  if (lines == nullptr) return nullptr;
  for (const auto [code, offset] : Entries(self)) {
    const Owned pair(Py_BuildValue("Oi", code, PyCode_Addr2Line(code, offset)));
    if (pair == nullptr || PyList_Append(lines.get(), pair.get()) != 0) return nullptr;
  }
  return lines.release();
}

PyObject* Capture(PyObject*, PyObject*) { return CaptureTraceback(); }

PyObject* IsEnabled(PyObject*, PyObject*) { return PyBool_FromLong(enabled); }

PyObject* SetEnabled(PyObject*, PyObject* value) {
  enabled = value == Py_True;
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {{"lines", Lines, METH_NOARGS},
                         {"capture", Capture, METH_NOARGS | METH_STATIC},
                         {"is_enabled", IsEnabled, METH_NOARGS | METH_STATIC},
                         {"set_enabled", SetEnabled, METH_O | METH_STATIC},
                         {}};
PyType_Slot slots[] = {
    {Py_tp_dealloc, reinterpret_cast<void*>(Dealloc)}, {Py_tp_methods, methods}, {}};
PyType_Spec spec = {"hlox.xla.python._runtime.RawTraceback", offsetof(RawTraceback, entries),
                    sizeof(Entry), Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

}  // namespace

bool AddTracebackType(PyObject* module) {
  type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return type != nullptr && PyModule_AddType(module, type) == 0;
}

PyObject* CaptureTraceback() {
  if (!enabled) Py_RETURN_NONE;
  absl::InlinedVector<Entry, 64> entries;
  PyFrameObject* frame = PyThreadState_GetFrame(PyThreadState_Get());
  while (frame != nullptr) {
    entries.push_back({PyFrame_GetCode(frame), PyFrame_GetLasti(frame)});
    Py_SETREF(frame, PyFrame_GetBack(frame));
  }
  RawTraceback* self = PyObject_NewVar(RawTraceback, type, entries.size());
  if (self != nullptr) std::copy(entries.begin(), entries.end(), self->entries);
  return reinterpret_cast<PyObject*>(self);
}

}  // namespace xla::python
