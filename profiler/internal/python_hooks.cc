// Records each call of a Python function as a span named `$file.py:LINE function`. Linking this
// adds it to every profiler session whose `python_tracer_level` isn't zero.

#include <Python.h>
#include <frameobject.h>

#include <deque>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "profiler/lib/profiler_interface.h"
#include "profiler/lib/traceme.h"

// No public function hooks one other thread. Python 3.13 still exports this one, but hides it.
extern "C" int _PyEval_SetProfile(PyThreadState* thread, Py_tracefunc hook, PyObject* argument);

namespace profiler {
namespace {

// The calls that began on this thread during a profile, and haven't returned.
struct OpenCalls {
  int64_t profile = 0;
  std::deque<TraceMe> spans;
};

int64_t current_profile = 0;  // Guarded by the GIL.

absl::string_view Utf8(PyObject* text) {
  Py_ssize_t size;
  if (const char* data = PyUnicode_AsUTF8AndSize(text, &size)) return {data, size_t(size)};
  PyErr_Clear();
  return "?";
}

std::string SpanName(PyFrameObject* frame) {
  PyCodeObject* code = PyFrame_GetCode(frame);
  const absl::string_view path = Utf8(code->co_filename);
  std::string name = absl::StrCat("$", path.substr(path.rfind('/') + 1), ":", code->co_firstlineno,
                                  " ", Utf8(code->co_name));
  Py_DECREF(code);
  return name;
}

int Hook(PyObject*, PyFrameObject* frame, int what, PyObject*) {
  thread_local OpenCalls calls;
  if (std::exchange(calls.profile, current_profile) != current_profile) calls.spans.clear();
  if (what == PyTrace_CALL) calls.spans.emplace_back([&] { return SpanName(frame); }, kAlways);
  if (what == PyTrace_RETURN && !calls.spans.empty()) calls.spans.pop_back();
  return 0;
}

// `threading` makes this a new thread's profile function, and it steps aside at the first call.
PyObject* HookThisThread(PyObject*, PyObject* arguments) {
  PyEval_SetProfile(current_profile != 0 ? Hook : nullptr, nullptr);
  PyObject* frame = PyTuple_Size(arguments) > 0 ? PyTuple_GET_ITEM(arguments, 0) : Py_None;
  if (PyFrame_Check(frame)) {
    Hook(nullptr, reinterpret_cast<PyFrameObject*>(frame), PyTrace_CALL, nullptr);
  }
  Py_RETURN_NONE;
}

// Calls a function of `threading` with at most one argument. Gives null if it fails.
PyObject* CallThreading(const char* function, PyObject* argument = nullptr) {
  PyObject* module = PyImport_ImportModule("threading");
  PyObject* result =
      module ? PyObject_CallMethod(module, function, argument ? "O" : nullptr, argument) : nullptr;
  Py_XDECREF(module);
  PyErr_Clear();
  return result;
}

void SetHook(PyThreadState* thread, Py_tracefunc hook) {
  if (_PyEval_SetProfile(thread, hook, nullptr) < 0) PyErr_Clear();
}

class PythonHooks final : public ProfilerInterface {
 public:
  void Start() override {
    const PyGILState_STATE gil = PyGILState_Ensure();
    current_profile = NewTraceId();
    static PyMethodDef starter = {"hook_this_thread", HookThisThread, METH_VARARGS, nullptr};
    PyObject* earlier = CallThreading("getprofile");
    hooks_new_threads_ = earlier == Py_None;
    Py_XDECREF(earlier);
    if (PyObject* function = hooks_new_threads_ ? PyCFunction_New(&starter, nullptr) : nullptr) {
      Py_XDECREF(CallThreading("setprofile", function));
      Py_DECREF(function);
    }
    for (PyThreadState* thread = FirstThread(); thread; thread = PyThreadState_Next(thread)) {
      if (thread->c_profilefunc == nullptr) {
        SetHook(thread, Hook);
      } else {
        met_other_hook_ = true;
      }
    }
    PyGILState_Release(gil);
  }

  void Stop() override {
    if (!Py_IsInitialized()) return;
    const PyGILState_STATE gil = PyGILState_Ensure();
    current_profile = 0;
    for (PyThreadState* thread = FirstThread(); thread; thread = PyThreadState_Next(thread)) {
      if (thread->c_profilefunc == Hook) SetHook(thread, nullptr);
    }
    if (hooks_new_threads_) Py_XDECREF(CallThreading("setprofile", Py_None));
    PyGILState_Release(gil);
  }

  void CollectData(const Timebase&, XSpace& space) override {
    if (met_other_hook_ || !hooks_new_threads_) {
      space.AddWarning("Python calls were not traced on threads that had a sys.setprofile hook.");
    }
  }

 private:
  static PyThreadState* FirstThread() {
    return PyInterpreterState_ThreadHead(PyInterpreterState_Get());
  }

  bool hooks_new_threads_ = false;
  bool met_other_hook_ = false;
};

[[maybe_unused]] const bool kRegistered = RegisterProfilerFactory(
    [](const ProfileOptions& options) -> std::unique_ptr<ProfilerInterface> {
      return options.python_tracer_level > 0 ? std::make_unique<PythonHooks>() : nullptr;
    });

}  // namespace
}  // namespace profiler
