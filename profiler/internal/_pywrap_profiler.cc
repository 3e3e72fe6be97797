// Profiler sessions for Python.

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <climits>

#include "profiler/internal/profiler_pywrap_impl.h"

namespace profiler {
namespace {

struct PySession {
  PyObject_HEAD ProfilerSessionWrapper* wrapper;
};

ProfilerSessionWrapper*& Wrapper(PyObject* self) {
  return reinterpret_cast<PySession*>(self)->wrapper;
}

PyObject* Raise(const absl::Status& status) {
  PyObject* type = absl::IsUnavailable(status)       ? PyExc_OSError
                   : absl::IsInvalidArgument(status) ? PyExc_ValueError
                                                     : PyExc_RuntimeError;
  return PyErr_Format(type, "%s", std::string(status.message()).c_str());
}

// Returns false on an exception.
bool ReadOptions(PyObject* given, ProfileOptions& options, int& delay_ms) {
  PyObject *key, *value;
  for (Py_ssize_t position = 0; PyDict_Next(given, &position, &key, &value);) {
    if (value == Py_None) continue;
    int overflow;
    const long number = PyLong_Check(value) ? PyLong_AsLongAndOverflow(value, &overflow) : -1;
    if (number < 0 || number > INT_MAX) {
      PyErr_Format(PyExc_ValueError, "the profiler option %R must be an int from 0 to %d, not %R",
                   key, INT_MAX, value);
      return false;
    }
    const auto is = [&](const char* name) {
      return PyUnicode_Check(key) && PyUnicode_CompareWithASCIIString(key, name) == 0;
    };
    if (is("host_tracer_level")) {
      options.host_tracer_level = std::min<int>(number, kVerbose);
    } else if (is("python_tracer_level")) {
      options.python_tracer_level = number;
    } else if (is("device_tracer_level")) {
      options.device_tracer_level = number;
    } else if (is("max_events")) {
      options.max_events = number;
    } else if (is("delay_ms")) {
      delay_ms = number;
    } else {
      PyErr_Format(PyExc_ValueError, "there is no profiler option %R", key);
      return false;
    }
  }
  return true;
}

// Through Python, so that Ctrl-C ends it.
bool Sleep(int milliseconds) {
  PyObject* time = PyImport_ImportModule("time");
  PyObject* result = time ? PyObject_CallMethod(time, "sleep", "d", milliseconds / 1e3) : nullptr;
  Py_XDECREF(time);
  Py_XDECREF(result);
  return result != nullptr;
}

PyObject* Start(PyObject* self, PyObject* arguments, PyObject* keywords) {
  const char* names[] = {"logdir", "options", nullptr};
  PyObject *path, *given = nullptr;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&|O!:start", const_cast<char**>(names),
                                   PyUnicode_FSConverter, &path, &PyDict_Type, &given)) {
    return nullptr;
  }
  const std::string logdir = PyBytes_AS_STRING(path);
  Py_DECREF(path);
  ProfileOptions options;
  int delay_ms = 0;
  if (given != nullptr && !ReadOptions(given, options, delay_ms)) return nullptr;
  if (delay_ms > 0 && !Sleep(delay_ms)) return nullptr;
  const absl::Status status = Wrapper(self)->Start(logdir, options);
  return status.ok() ? Py_NewRef(Py_None) : Raise(status);
}

// Other threads may run meanwhile: a long profile takes a while to write.
template <auto kMethod, auto kMakeResult>
PyObject* Finish(PyObject* self, PyObject*) {
  PyThreadState* thread = PyEval_SaveThread();
  const absl::StatusOr<std::string> result = (Wrapper(self)->*kMethod)();
  PyEval_RestoreThread(thread);
  return result.ok() ? kMakeResult(result->data(), result->size()) : Raise(result.status());
}

PyObject* New(PyTypeObject* type, PyObject*, PyObject*) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self != nullptr) Wrapper(self) = new ProfilerSessionWrapper;
  return self;
}

void Deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject *kind, *error, *traceback;  // Stopping may call Python.
  PyErr_Fetch(&kind, &error, &traceback);
  delete Wrapper(self);
  PyErr_Restore(kind, error, traceback);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* StartServer(PyObject*, PyObject* arguments, PyObject* keywords) {
  PyObject* module = PyImport_ImportModule("hlox.profiler.rpc.server");
  PyObject* start = module ? PyObject_GetAttrString(module, "start") : nullptr;
  PyObject* server = start ? PyObject_Call(start, arguments, keywords) : nullptr;
  Py_XDECREF(start);
  Py_XDECREF(module);
  return server;
}

PyCFunction AsMethod(PyCFunctionWithKeywords function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyMethodDef methods[] = {
    {"start", AsMethod(Start), METH_VARARGS | METH_KEYWORDS, "start(logdir, options)"},
    {"stop", Finish<&ProfilerSessionWrapper::Stop, PyBytes_FromStringAndSize>, METH_NOARGS,
     "Stops, and returns a serialized XSpace."},
    {"export_to_tb",
     Finish<&ProfilerSessionWrapper::ExportToTensorBoard, PyUnicode_DecodeFSDefaultAndSize>,
     METH_NOARGS, "Stops if need be, writes the profile under logdir, and returns its path."},
    {}};

PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(New)},
                       {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
                       {Py_tp_methods, methods},
                       {}};

PyType_Spec specification = {"hlox.profiler.internal._pywrap_profiler.ProfilerSession",
                             sizeof(PySession), 0, Py_TPFLAGS_DEFAULT, slots};

PyMethodDef functions[] = {{"start_server", AsMethod(StartServer), METH_VARARGS | METH_KEYWORDS,
                            "Serves remote captures on a port, by default of the loopback only."},
                           {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_pywrap_profiler", nullptr, -1, functions};

}  // namespace
}  // namespace profiler

PyMODINIT_FUNC PyInit__pywrap_profiler() {
  PyObject* module = PyModule_Create(&profiler::definition);
  PyObject* type = module ? PyType_FromSpec(&profiler::specification) : nullptr;
  if (type == nullptr || PyModule_AddObject(module, "ProfilerSession", type) < 0) return nullptr;
  return module;
}
