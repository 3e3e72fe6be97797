// TraceMe for Python. It is written on the C API, since pybind11's dispatch alone costs more than
// recording a span.

#include <Python.h>
#include <structmember.h>

#include <new>
#include <string_view>

#include "profiler/lib/traceme.h"

namespace profiler {
namespace {

struct PyTraceMe {
  PyObject_HEAD alignas(TraceMe) char storage[sizeof(TraceMe)];
};

// Keeps the memory of a few objects for the next ones. The GIL guards it.
template <typename Object>
class Spares {
 public:
  static Object* New(PyTypeObject* type) {
    if (count_ == 0) return PyObject_New(Object, type);
    return reinterpret_cast<Object*>(PyObject_Init(objects_[--count_], type));
  }
  static void Free(PyObject* object) {
    if (count_ == kMost) return PyObject_Free(object);
    objects_[count_++] = object;
  }

 private:
  static constexpr int kMost = 8;
  static inline PyObject* objects_[kMost];
  static inline int count_ = 0;
};

TraceMe& Trace(PyObject* self) {
  return *std::launder(reinterpret_cast<TraceMe*>(reinterpret_cast<PyTraceMe*>(self)->storage));
}

// Calls `use` with the UTF-8 of a str. Returns false on an exception.
template <typename Use>
bool WithText(PyObject* text, Use use) {
  Py_ssize_t size;
  if (const char* data = PyUnicode_AsUTF8AndSize(text, &size)) {
    use(std::string_view(data, size));
    return true;
  }
  PyErr_Clear();  // It has a lone surrogate.
  PyObject* escaped = PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
  if (escaped == nullptr) return false;
  use(std::string_view(PyBytes_AS_STRING(escaped), PyBytes_GET_SIZE(escaped)));
  Py_DECREF(escaped);
  return true;
}

bool AddValue(TraceMe& trace, std::string_view key, PyObject* value) {
  if (PyLong_Check(value)) {
    int overflow;
    const int64_t integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow == 0) return trace.AddMetadata(key, integer), true;
  } else if (PyFloat_Check(value)) {
    return trace.AddMetadata(key, PyFloat_AS_DOUBLE(value)), true;
  }
  PyObject* text = PyObject_Str(value);
  if (text == nullptr) return false;
  const bool added = WithText(text, [&](std::string_view utf8) { trace.AddMetadata(key, utf8); });
  Py_DECREF(text);
  return added;
}

bool AddMetadata(TraceMe& trace, PyObject* key, PyObject* value) {
  bool added = false;
  return WithText(key, [&](std::string_view utf8) { added = AddValue(trace, utf8, value); }) &&
         added;
}

// `keys` is null, or a tuple as long as `values`.
bool AddKeywords(TraceMe& trace, PyObject* keys, PyObject* const* values) {
  for (Py_ssize_t i = 0; trace.recording() && keys != nullptr && i < PyTuple_GET_SIZE(keys); ++i) {
    if (!AddMetadata(trace, PyTuple_GET_ITEM(keys, i), values[i])) return false;
  }
  return true;
}

bool Begin(PyObject* self, PyObject* name) {
  if (!PyUnicode_Check(name)) {
    PyErr_Format(PyExc_TypeError, "the name of a TraceMe must be a str, not %s",
                 Py_TYPE(name)->tp_name);
    return false;
  }
  if (!TraceMeRecorder::Active()) return true;
  return WithText(name, [&](std::string_view utf8) {
    Trace(self).~TraceMe();
    new (&Trace(self)) TraceMe(utf8);
  });
}

PyObject* WithoutSpan(PyObject* self) {
  if (self != nullptr) new (reinterpret_cast<PyTraceMe*>(self)->storage) TraceMe("", INT_MAX);
  return self;
}

PyObject* New(PyTypeObject* type, PyObject*, PyObject*) {
  return WithoutSpan(type->tp_alloc(type, 0));
}

// The general way, which subclasses and a name given by keyword take.
int Init(PyObject* self, PyObject* arguments, PyObject* keywords) {
  const bool is_positional = PyTuple_GET_SIZE(arguments) == 1;
  PyObject* name = is_positional ? PyTuple_GET_ITEM(arguments, 0) : nullptr;
  if (PyTuple_GET_SIZE(arguments) == 0 && keywords != nullptr) {
    name = PyDict_GetItemString(keywords, "name");
  }
  if (name == nullptr) {
    PyErr_SetString(PyExc_TypeError, "TraceMe takes one name, and metadata by keyword");
    return -1;
  }
  if (!Begin(self, name)) return -1;
  PyObject *key, *value;
  for (Py_ssize_t position = 0; Trace(self).recording() && keywords != nullptr &&
                                PyDict_Next(keywords, &position, &key, &value);) {
    const bool is_name = !is_positional && PyUnicode_CompareWithASCIIString(key, "name") == 0;
    if (!is_name && !AddMetadata(Trace(self), key, value)) return -1;
  }
  return 0;
}

PyObject* Construct(PyObject* type, PyObject* const* arguments, size_t flags, PyObject* keys) {
  const Py_ssize_t count = PyVectorcall_NARGS(flags);
  if (count != 1) {
    PyObject* general =
        PyObject_GetAttrString(reinterpret_cast<PyObject*>(&PyType_Type), "__call__");
    PyObject* bound = general ? PyMethod_New(general, type) : nullptr;
    PyObject* self = bound ? PyObject_Vectorcall(bound, arguments, count, keys) : nullptr;
    Py_XDECREF(bound);
    Py_XDECREF(general);
    return self;
  }
  PyObject* self = WithoutSpan(
      reinterpret_cast<PyObject*>(Spares<PyTraceMe>::New(reinterpret_cast<PyTypeObject*>(type))));
  if (self != nullptr &&
      !(Begin(self, arguments[0]) && AddKeywords(Trace(self), keys, arguments + 1))) {
    Py_CLEAR(self);
  }
  return self;
}

void Deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Trace(self).~TraceMe();
  const bool is_subclass = type->tp_dealloc != Deallocate;
  is_subclass ? type->tp_free(self) : Spares<PyTraceMe>::Free(self);
  Py_DECREF(type);
}

PyObject* SetMetadata(PyObject* self, PyObject* const* values, Py_ssize_t count, PyObject* keys) {
  if (count != 0) return PyErr_Format(PyExc_TypeError, "metadata is given by keyword");
  return AddKeywords(Trace(self), keys, values) ? Py_NewRef(Py_None) : nullptr;
}

PyObject* Stop(PyObject* self, PyObject*) {
  Trace(self).Stop();
  Py_RETURN_NONE;
}

PyObject* Enter(PyObject* self, PyObject*) { return Py_NewRef(self); }
PyObject* Exit(PyObject* self, PyObject* const*, Py_ssize_t) { return Stop(self, nullptr); }
PyObject* Enabled(PyObject*, PyObject*) { return PyBool_FromLong(TraceMeRecorder::Active()); }

template <typename Function>
PyCFunction AsMethod(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyMethodDef methods[] = {
    {"SetMetadata", AsMethod(SetMetadata), METH_FASTCALL | METH_KEYWORDS, "Adds metadata."},
    {"Stop", Stop, METH_NOARGS, "Ends the span, unless it has ended."},
    {"__enter__", Enter, METH_NOARGS, nullptr},
    {"__exit__", AsMethod(Exit), METH_FASTCALL, nullptr},
    {}};

PyType_Slot slots[] = {
    {Py_tp_doc, const_cast<char*>("TraceMe(name, **metadata): a span that begins now.")},
    {Py_tp_new, reinterpret_cast<void*>(New)},
    {Py_tp_init, reinterpret_cast<void*>(Init)},
    {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
    {Py_tp_methods, methods},
    {}};

PyType_Spec specification = {"hlox.profiler.internal._pywrap_traceme.TraceMe", sizeof(PyTraceMe), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
                             slots};

// A `with` statement binds `__enter__` and `__exit__`, and Python's own bound methods would be most
// of a span's cost. This is a plainer one. In the class, where it is a descriptor, `object` is the
// ordinary method, and once it is bound, the span.
struct QuickMethod {
  PyObject_HEAD vectorcallfunc call;
  PyObject* object;
};

QuickMethod& AsQuick(PyObject* method) { return *reinterpret_cast<QuickMethod*>(method); }

PyObject* NewQuick(PyTypeObject* type, vectorcallfunc call, PyObject* object) {
  QuickMethod* method = Spares<QuickMethod>::New(type);
  if (method == nullptr) return nullptr;
  method->call = call;
  method->object = Py_NewRef(object);
  return reinterpret_cast<PyObject*>(method);
}

PyObject* BindQuick(PyObject* self, PyObject* span, PyObject*) {
  const QuickMethod& method = AsQuick(self);
  if (!Py_IS_TYPE(method.object, &PyMethodDescr_Type)) return Py_NewRef(self);
  if (span != nullptr && Py_IS_TYPE(span, PyDescr_TYPE(method.object))) {
    return NewQuick(Py_TYPE(self), method.call, span);
  }
  return PyMethodDescr_Type.tp_descr_get(method.object, span, nullptr);
}

template <bool kExits>
PyObject* CallQuick(PyObject* self, PyObject* const* arguments, size_t flags, PyObject* keys) {
  PyObject* object = AsQuick(self).object;
  if (Py_IS_TYPE(object, &PyMethodDescr_Type)) {
    return PyObject_Vectorcall(object, arguments, flags, keys);
  }
  return kExits ? Stop(object, nullptr) : Enter(object, nullptr);
}

void DeallocateQuick(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_DECREF(AsQuick(self).object);
  Spares<QuickMethod>::Free(self);
  Py_DECREF(type);
}

// Returns false on an exception.
bool QuickenWithStatements(PyTypeObject* span_type) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(QuickMethod, call), READONLY}, {}};
  static PyType_Slot slots[] = {{Py_tp_descr_get, reinterpret_cast<void*>(BindQuick)},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(DeallocateQuick)},
                                {Py_tp_members, members},
                                {}};
  static PyType_Spec specification = {
      "hlox.profiler.internal._pywrap_traceme.method", sizeof(QuickMethod), 0,
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
      slots};
  auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&specification));
  const auto replace = [&](const char* name, vectorcallfunc call) {
    PyObject* quick = NewQuick(type, call, PyDict_GetItemString(span_type->tp_dict, name));
    const bool replaced = quick && PyDict_SetItemString(span_type->tp_dict, name, quick) == 0;
    Py_XDECREF(quick);
    PyType_Modified(span_type);
    return replaced;
  };
  return type && replace("__enter__", CallQuick<false>) && replace("__exit__", CallQuick<true>);
}

PyMethodDef functions[] = {
    {"traceme_enabled", Enabled, METH_NOARGS, "Whether a profiler is recording spans."}, {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_pywrap_traceme", nullptr, -1, functions};

}  // namespace
}  // namespace profiler

PyMODINIT_FUNC PyInit__pywrap_traceme() {
  PyObject* module = PyModule_Create(&profiler::definition);
  PyObject* type = module ? PyType_FromSpec(&profiler::specification) : nullptr;
  if (type == nullptr || PyModule_AddObject(module, "TraceMe", type) < 0) return nullptr;
  auto* span_type = reinterpret_cast<PyTypeObject*>(type);
  span_type->tp_vectorcall = profiler::Construct;
  return profiler::QuickenWithStatements(span_type) ? module : nullptr;
}
