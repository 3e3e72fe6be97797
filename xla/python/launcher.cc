// The base class of Executable: the methods that run it.

#include <new>

#include "absl/container/inlined_vector.h"
#include "xla/python/gil.h"
#include "xla/python/hot_types.h"
#include "xla/python/interruption.h"

namespace xla::python {
namespace {

struct Loaded {
  Owned devices;  // They keep the client alive, so they go last.
  std::shared_ptr<PjRtLoadedExecutable> executable;
};

struct Launcher {
  PyObject base;
  // Null once deleted. A run holds a copy, since another thread may delete it meanwhile.
  std::shared_ptr<Loaded> loaded;
};

PyTypeObject* type = nullptr;

std::shared_ptr<Loaded>& LoadedOf(PyObject* self) {
  return reinterpret_cast<Launcher*>(self)->loaded;
}

PyObject* New(PyTypeObject* subclass, PyObject*, PyObject*) {
  PyObject* self = subclass->tp_alloc(subclass, 0);
  if (self != nullptr) new (&LoadedOf(self)) std::shared_ptr<Loaded>;
  return self;
}

void Dealloc(PyObject* self) {
  LoadedOf(self).~shared_ptr();
  PyTypeObject* subclass = Py_TYPE(self);
  subclass->tp_free(self);
  Py_DECREF(subclass);
}

PyObject* Disarm(PyObject* self, PyObject*) {
  LoadedOf(self).reset();
  Py_RETURN_NONE;
}

// A tuple keeps its items alive while the GIL is released, whatever happens to the caller's list.
Owned Snapshot(PyObject* sequence) {
  if (PySequence_Check(sequence)) {
    return Owned(PySequence_Tuple(sequence));
  }
  PyErr_Format(PyExc_TypeError, "the arguments must be a list of buffers, but got %s",
               Py_TYPE(sequence)->tp_name);
  return nullptr;
}

template <typename Pointers>
bool Unwrap(PyObject* tuple, Pointers& buffers) {
  buffers.resize(PyTuple_GET_SIZE(tuple));
  for (size_t i = 0; i < buffers.size(); ++i) {
    PyObject* item = PyTuple_GET_ITEM(tuple, i);
    buffers[i] = UnwrapBuffer(item);
    if (buffers[i] != nullptr) continue;
    PyErr_Format(PyExc_TypeError,
                 "argument %zu must be a Buffer, but got %s: see buffer_from_pyval", i,
                 Py_TYPE(item)->tp_name);
    return false;
  }
  return true;
}

PyObject* ExecuteOnOne(const Loaded& loaded, PyObject* arguments, PyObject* traceback) {
  absl::InlinedVector<PjRtBuffer*, 32> buffers;
  if (!Unwrap(arguments, buffers)) return nullptr;
  auto outputs = WithoutGil([&] { return loaded.executable->Execute(buffers, {Signals()}); });
  if (!outputs.ok() || PyErr_Occurred() != nullptr) return Raise(outputs.status());
  return WrapBuffers(*std::move(outputs), PyTuple_GET_ITEM(loaded.devices.get(), 0), traceback);
}

PyObject* ExecuteOnAll(const Loaded& loaded, PyObject* lists, PyObject* traceback) {
  const Py_ssize_t count = PyTuple_GET_SIZE(lists);
  std::vector<Owned> arguments(count);
  std::vector<std::vector<PjRtBuffer*>> buffers(count);
  for (Py_ssize_t i = 0; i < count; ++i) {
    arguments[i] = Snapshot(PyTuple_GET_ITEM(lists, i));
    if (arguments[i] == nullptr || !Unwrap(arguments[i].get(), buffers[i])) return nullptr;
  }
  auto outputs =
      WithoutGil([&] { return loaded.executable->ExecuteOnLocalDevices(buffers, {Signals()}); });
  if (!outputs.ok() || PyErr_Occurred() != nullptr) return Raise(outputs.status());
  Owned result(PyList_New(count));
  for (Py_ssize_t i = 0; result != nullptr && i < count; ++i) {
    PyObject* device = PyTuple_GET_ITEM(loaded.devices.get(), i);
    PyObject* list = WrapBuffers(std::move((*outputs)[i]), device, traceback);
    if (list == nullptr) return nullptr;
    PyList_SET_ITEM(result.get(), i, list);
  }
  return result.release();
}

template <auto kExecute>
PyObject* Method(PyObject* self, PyObject* const* values, Py_ssize_t positional,
                 PyObject* keywords) try {
  const Py_ssize_t named = keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords);
  if (positional + named != 1 || (named == 1 && PyUnicode_CompareWithASCIIString(
                                                    PyTuple_GET_ITEM(keywords, 0), "arguments"))) {
    PyErr_SetString(PyExc_TypeError, "expected exactly one argument, `arguments`");
    return nullptr;
  }
  CollectGarbage();
  const std::shared_ptr<Loaded> loaded = LoadedOf(self);
  if (loaded == nullptr)
    return Raise(absl::InvalidArgumentError("The executable has been deleted"));
  const Owned arguments = Snapshot(values[0]);
  if (arguments == nullptr) return nullptr;
  const Owned traceback(CaptureTraceback());
  return traceback == nullptr ? nullptr : kExecute(*loaded, arguments.get(), traceback.get());
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

PyMethodDef methods[] = {
    {"execute", _PyCFunction_CAST(Method<ExecuteOnOne>), METH_FASTCALL | METH_KEYWORDS,
     "execute($self, /, arguments)\n--\n\nStarts a run, and returns the leaves of its result."},
    {"execute_on_local_devices", _PyCFunction_CAST(Method<ExecuteOnAll>),
     METH_FASTCALL | METH_KEYWORDS,
     "execute_on_local_devices($self, /, arguments)\n--\n\nLike `execute`, with a list for each "
     "device."},
    {"_disarm", Disarm, METH_NOARGS},
    {}};
PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(New)},
                       {Py_tp_dealloc, reinterpret_cast<void*>(Dealloc)},
                       {Py_tp_methods, methods},
                       {}};
PyType_Spec spec = {"hlox.xla.python._runtime.Launcher", sizeof(Launcher), 0,
                    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};

}  // namespace

bool AddLauncherType(PyObject* module) {
  type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return type != nullptr && PyModule_AddType(module, type) == 0;
}

bool IsLauncher(PyObject* object) { return PyObject_TypeCheck(object, type); }

void Arm(PyObject* launcher, std::shared_ptr<PjRtLoadedExecutable> executable, PyObject* devices) {
  LoadedOf(launcher) =
      std::make_shared<Loaded>(Loaded{Owned(Py_NewRef(devices)), std::move(executable)});
}

}  // namespace xla::python
