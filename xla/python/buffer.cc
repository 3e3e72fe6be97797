#include <Python.h>
#include <structmember.h>

#include "xla/python/gil.h"
#include "xla/python/hot_types.h"
#include "xla/python/interruption.h"

namespace xla::python {
namespace {

struct RawBuffer {
  PyObject base;
  PjRtBuffer* buffer;
  PyObject* device;  // It keeps the client alive.
  PyObject* traceback;
  RawBuffer* older;
  RawBuffer* newer;
};

PyTypeObject* raw_type = nullptr;
PyTypeObject* public_type = nullptr;
RawBuffer live = {{}, nullptr, nullptr, nullptr, &live, &live};  // The head of a circular list.

PjRtBuffer& BufferOf(PyObject* self) { return *reinterpret_cast<RawBuffer*>(self)->buffer; }

// Calls `function`, without the GIL if it may wait.
template <typename Function>
auto WhenReady(PjRtBuffer& buffer, Function function) {
  if (buffer.IsReady()) return function();
  auto result = WithoutGil(function);
  CollectGarbage();
  return result;
}

void Dealloc(PyObject* object) {
  auto* self = reinterpret_cast<RawBuffer*>(object);
  self->older->newer = self->newer;
  self->newer->older = self->older;
  delete self->buffer;
  Py_DECREF(self->device);
  Py_DECREF(self->traceback);
  PyTypeObject* type = Py_TYPE(object);
  type->tp_free(object);
  Py_DECREF(type);
}

PyObject* BlockUntilReady(PyObject* self, PyObject*) {
  PjRtBuffer& buffer = BufferOf(self);
  const absl::Status status =
      WhenReady(buffer, [&] { return buffer.BlockHostUntilReady(Signals()); });
  return status.ok() && PyErr_Occurred() == nullptr ? Py_NewRef(self) : Raise(status);
}

PyObject* Delete(PyObject* self, PyObject*) {
  BufferOf(self).Delete();
  Py_RETURN_NONE;
}

PyObject* IsDeleted(PyObject* self, PyObject*) {
  return PyBool_FromLong(BufferOf(self).IsDeleted());
}

PyObject* IsReady(PyObject* self, PyObject*) { return PyBool_FromLong(BufferOf(self).IsReady()); }

PyObject* ToTuple(const Dimensions& values) {
  Owned tuple(PyTuple_New(values.size()));
  for (size_t i = 0; tuple != nullptr && i < values.size(); ++i) {
    PyObject* number = PyLong_FromLongLong(values[i]);
    if (number == nullptr) return nullptr;
    PyTuple_SET_ITEM(tuple.get(), i, number);
  }
  return tuple.release();
}

PyObject* GetShape(PyObject* self, void*) { return ToTuple(BufferOf(self).shape().dimensions); }
PyObject* GetLayout(PyObject* self, void*) {
  return ToTuple(BufferOf(self).shape().minor_to_major);
}
PyObject* GetStrides(PyObject* self, void*) {
  return ToTuple(BufferOf(self).shape().ByteStrides());
}
PyObject* GetType(PyObject* self, void*) { return PyLong_FromLong(BufferOf(self).shape().type); }

// As Python's `struct` module spells it, or null.
const char* Format(PrimitiveType type) {
  switch (type) {
    case PRED:
      return "?";
    case S8:
      return "b";
    case S16:
      return "h";
    case S32:
      return "i";
    case S64:
      return "l";
    case U8:
      return "B";
    case U16:
      return "H";
    case U32:
      return "I";
    case U64:
      return "L";
    case F16:
      return "e";
    case F32:
      return "f";
    case F64:
      return "d";
    case C64:
      return "Zf";
    case C128:
      return "Zd";
    default:
      return nullptr;
  }
}

struct View {
  std::shared_ptr<void> contents;
  Dimensions strides;
};

int Refuse(const char* format, const ArrayShape& shape) {
  PyErr_Format(PyExc_BufferError, format, shape.ToString().c_str());
  return -1;
}

// A consumer that asks for neither shape nor format gets the bytes, of any type and in any layout.
int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  const auto asks = [&](int flag) { return (flags & flag) == flag; };
  PjRtBuffer& buffer = BufferOf(self);
  const ArrayShape& shape = buffer.shape();
  *view = {};
  if (asks(PyBUF_WRITABLE)) return Refuse("the buffer %s is read-only", shape);
  if (asks(PyBUF_FORMAT) && Format(shape.type) == nullptr) {
    return Refuse("the buffer protocol has no format for %s", shape);
  }
  auto contents = WhenReady(buffer, [&] { return buffer.AcquireExternalReference(Signals()); });
  if (!contents.ok() || PyErr_Occurred() != nullptr) {
    Raise(contents.status());
    return -1;
  }
  auto held = std::make_unique<View>(View{*std::move(contents), shape.ByteStrides()});
  view->buf = held->contents.get();
  view->len = shape.ByteSize();
  view->readonly = 1;
  view->itemsize = ByteWidth(shape.type);
  view->ndim = 1;
  if (asks(PyBUF_FORMAT)) view->format = const_cast<char*>(Format(shape.type));
  if (asks(PyBUF_ND)) {
    view->ndim = shape.dimensions.size();
    view->shape = const_cast<Py_ssize_t*>(shape.dimensions.data());
    view->strides = held->strides.data();
    const char order = asks(PyBUF_C_CONTIGUOUS) || !asks(PyBUF_STRIDES) ? 'C'
                       : asks(PyBUF_F_CONTIGUOUS)                       ? 'F'
                       : asks(PyBUF_ANY_CONTIGUOUS)                     ? 'A'
                                                                        : 0;
    if (order != 0 && !PyBuffer_IsContiguous(view, order)) {
      return Refuse("the buffer %s is not in the order that was asked for", shape);
    }
    if (!asks(PyBUF_STRIDES)) view->strides = nullptr;
  }
  view->internal = held.release();
  view->obj = Py_NewRef(self);
  return 0;
}

void ReleaseBuffer(PyObject*, Py_buffer* view) { delete static_cast<View*>(view->internal); }

PyMethodDef methods[] = {{"block_until_ready", BlockUntilReady, METH_NOARGS},
                         {"delete", Delete, METH_NOARGS},
                         {"is_deleted", IsDeleted, METH_NOARGS},
                         {"is_ready", IsReady, METH_NOARGS},
                         {}};
PyGetSetDef getters[] = {{"shape", GetShape},
                         {"_layout", GetLayout},
                         {"_strides", GetStrides},
                         {"_type_number", GetType},
                         {}};
PyMemberDef members[] = {{"_device", T_OBJECT, offsetof(RawBuffer, device), READONLY},
                         {"_traceback", T_OBJECT, offsetof(RawBuffer, traceback), READONLY},
                         {}};
PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(Dealloc)},
                       {Py_tp_methods, methods},
                       {Py_tp_getset, getters},
                       {Py_tp_members, members},
                       {Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)},
                       {Py_bf_releasebuffer, reinterpret_cast<void*>(ReleaseBuffer)},
                       {}};
PyType_Spec spec = {"hlox.xla.python._runtime.RawBuffer", sizeof(RawBuffer), 0,
                    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                    slots};

}  // namespace

bool AddBufferType(PyObject* module) {
  raw_type = public_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return raw_type != nullptr && PyModule_AddType(module, raw_type) == 0;
}

bool SetBufferClass(PyObject* subclass) {
  if (!PyType_Check(subclass) ||
      !PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(subclass), raw_type)) {
    PyErr_SetString(PyExc_TypeError, "expected a subclass of RawBuffer");
    return false;
  }
  public_type = reinterpret_cast<PyTypeObject*>(Py_NewRef(subclass));
  return true;
}

PyObject* WrapBuffer(std::unique_ptr<PjRtBuffer> buffer, PyObject* device, PyObject* traceback) {
  PyObject* object = public_type->tp_alloc(public_type, 0);
  if (object == nullptr) return nullptr;
  auto* self = reinterpret_cast<RawBuffer*>(object);
  self->buffer = buffer.release();
  self->device = Py_NewRef(device);
  self->traceback = Py_NewRef(traceback);
  self->older = live.older;
  self->newer = &live;
  live.older->newer = self;
  live.older = self;
  return object;
}

PyObject* WrapBuffers(PjRtBuffers buffers, PyObject* device, PyObject* traceback) {
  Owned list(PyList_New(buffers.size()));
  for (size_t i = 0; list != nullptr && i < buffers.size(); ++i) {
    PyObject* buffer = WrapBuffer(std::move(buffers[i]), device, traceback);
    if (buffer == nullptr) return nullptr;
    PyList_SET_ITEM(list.get(), i, buffer);
  }
  return list.release();
}

PjRtBuffer* UnwrapBuffer(PyObject* object) {
  if (Py_IS_TYPE(object, public_type)) return &BufferOf(object);
  PyErr_Format(PyExc_TypeError, "expected a Buffer, but got %s", Py_TYPE(object)->tp_name);
  return nullptr;
}

PyObject* LiveBuffers() {
  Owned list(PyList_New(0));
  for (RawBuffer* entry = live.older; list != nullptr && entry != &live; entry = entry->older) {
    // One whose count is zero is being destroyed, and is calling back its weak references.
    if (Py_REFCNT(entry) == 0 || entry->buffer->IsDeleted()) continue;
    if (PyList_Append(list.get(), &entry->base) != 0) return nullptr;
  }
  return list.release();
}

}  // namespace xla::python
