// The FFI handler of JAX's Python callbacks. jaxlib has one too, but it needs state from a stage
// that jaxlib gives to no other runtime.

#include "xla/pjrt/ffi/api.h"
#include "xla/python/bindings.h"
#include "xla/python/gil.h"

namespace xla::python {
namespace {

// The user data that jaxlib gives each run: XLA's FfiLoadedHostCallbacks.
struct Callbacks {
  PyObject** functions;
  uint32_t count;
};

XLA_FFI_TypeId callbacks_type{0};
PyObject* run_callback = nullptr;

// The type's id is chosen as jaxlib loads. Its handler asks for it first thing, and is refused.
void LearnCallbacksType(XLA_FFI_Handler* jaxlib_handler) {
  XLA_FFI_Api api = *ffi::Api();
  api.XLA_FFI_InvokeContext_Get = [](auto* args) {
    callbacks_type = *args->type_id;
    return ffi::ToError(absl::NotFoundError(""));
  };
  api.XLA_FFI_State_Get = [](auto*) { return ffi::ToError(absl::NotFoundError("")); };
  uint64_t index = 0;
  XLA_FFI_Scalar scalar{XLA_FFI_DataType_U64, &index};
  XLA_FFI_ByteSpan name{"index", 5};
  XLA_FFI_AttrType type = XLA_FFI_AttrType_SCALAR;
  XLA_FFI_ByteSpan* names[] = {&name};
  void* values[] = {&scalar};
  ffi::Invoke(jaxlib_handler, {XLA_FFI_CallFrame_STRUCT_SIZE,
                               nullptr,
                               &api,
                               nullptr,
                               XLA_FFI_ExecutionStage_EXECUTE,
                               {XLA_FFI_Args_STRUCT_SIZE},
                               {XLA_FFI_Rets_STRUCT_SIZE},
                               {XLA_FFI_Attrs_STRUCT_SIZE, nullptr, 1, &type, names, values}})
      .IgnoreError();
}

// Null unless the run was given the callback that the call's one attribute numbers.
PyObject* FindCallback(const XLA_FFI_CallFrame& frame) {
  const ffi::UserData* all = frame.ctx->platform.replica.ffi.user_data.get();
  if (all == nullptr || all->count(callbacks_type.type_id) == 0) return nullptr;
  if (frame.attrs.size != 1 || frame.attrs.types[0] != XLA_FFI_AttrType_SCALAR) return nullptr;
  const auto& index = *static_cast<const XLA_FFI_Scalar*>(frame.attrs.attrs[0]);
  if (index.dtype != XLA_FFI_DataType_U64) return nullptr;
  const auto& callbacks = *static_cast<const Callbacks*>(all->at(callbacks_type.type_id));
  const uint64_t number = *static_cast<const uint64_t*>(index.value);
  return number < callbacks.count ? callbacks.functions[number] : nullptr;
}

py::list Describe(void* const* arrays, int64_t count) {
  static char no_bytes;
  py::list described;
  for (void* each : absl::MakeSpan(arrays, count)) {
    const auto& array = *static_cast<const XLA_FFI_Buffer*>(each);
    const ArrayShape shape{static_cast<PrimitiveType>(array.dtype),
                           Dimensions(array.dims, array.dims + array.rank)};
    py::list dims;
    for (int64_t size : shape.dimensions) dims.append(size);
    const int64_t bytes = shape.ByteSize();
    const auto memory = py::memoryview::from_memory(bytes > 0 ? array.data : &no_bytes, bytes);
    described.append(py::make_tuple(memory, static_cast<int>(shape.type), dims));
  }
  return described;
}

XLA_FFI_Error* CallBack(XLA_FFI_CallFrame* frame) {
  PyObject* const callback = FindCallback(*frame);
  if (callback == nullptr) {
    return ffi::ToError(absl::NotFoundError("the run was not given this Python function"));
  }
  if (!Py_IsInitialized()) return ffi::ToError(absl::CancelledError("Python is exiting"));
  GilHeld gil;
  try {
    const py::list operands = Describe(frame->args.args, frame->args.size);
    const py::list results = Describe(frame->rets.rets, frame->rets.size);
    const py::object error = Steal(SurviveShutdown([&] {
      return PyObject_CallFunctionObjArgs(run_callback, callback, operands.ptr(), results.ptr(),
                                          nullptr);
    }));
    return error.is_none() ? nullptr : ffi::ToError(absl::InternalError(error.cast<std::string>()));
  } catch (const std::exception& error) {
    return ffi::ToError(absl::InternalError(error.what()));
  }
}

}  // namespace

uintptr_t ServePythonCallbacks(uintptr_t jaxlib_handler, py::handle run) {
  LearnCallbacksType(reinterpret_cast<XLA_FFI_Handler*>(jaxlib_handler));
  if (callbacks_type.type_id == 0) throw py::attribute_error("jaxlib's callbacks use no user data");
  run_callback = run.inc_ref().ptr();
  return reinterpret_cast<uintptr_t>(&CallBack);
}

}  // namespace xla::python
