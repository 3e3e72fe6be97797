// Buffers, and transfers to and from the host.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/c_api/element_types.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/events.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"
#include "xla/pjrt/c_api/plugin/waiting.h"
#include "xla/pjrt/common/host_memory.h"
#include "xla/pjrt/common/strided_copy.h"
#include "xla/pjrt/gpu/client.h"

namespace xla::c_api {
namespace {

// A host array is shared where XLA's CPU client would share it, unless a copy is cheaper.
constexpr uintptr_t kSharedAlignment = 64;
constexpr int64_t kSmallestSharedBytes = 4096;

// Sets the shape's layout. Null stands for row-major.
absl::Status ApplyLayout(const PJRT_Buffer_MemoryLayout* layout, ArrayShape& shape) {
  shape.minor_to_major.clear();
  if (layout == nullptr) return absl::OkStatus();
  if (layout->type != PJRT_Buffer_MemoryLayout_Type_Tiled || layout->tiled.num_tiles != 0) {
    return absl::UnimplementedError("hlox supports only layouts that order the dimensions");
  }
  const auto& tiled = layout->tiled;
  const Dimensions order(tiled.minor_to_major, tiled.minor_to_major + tiled.minor_to_major_size);
  Dimensions row_major;
  for (int axis = shape.dimensions.size(); axis-- > 0;) row_major.push_back(axis);
  if (!std::is_permutation(order.begin(), order.end(), row_major.begin(), row_major.end())) {
    return absl::InvalidArgumentError("The layout does not fit " + shape.ToString());
  }
  if (order != row_major) shape.minor_to_major = order;
  return absl::OkStatus();
}

absl::StatusOr<ArrayShape> NewShape(PJRT_Buffer_Type type, const int64_t* dimensions, size_t rank,
                                    const PJRT_Buffer_MemoryLayout* layout) {
  HLOX_ASSIGN_OR_RETURN(const PrimitiveType element, ToPrimitiveType(type));
  ArrayShape shape{element, Dimensions(dimensions, dimensions + rank), {}};
  if (std::any_of(dimensions, dimensions + rank, [](int64_t size) { return size < 0; })) {
    return absl::InvalidArgumentError("Negative dimension in " + shape.ToString());
  }
  HLOX_RETURN_IF_ERROR(ApplyLayout(layout, shape));
  return shape;
}

// `args.memory`, or else the default memory of `args.device`.
template <typename Args>
absl::StatusOr<Memory*> MemoryOf(const Args& args) {
  if (args.memory == nullptr && args.device == nullptr) {
    return absl::InvalidArgumentError("A buffer needs a device or a memory");
  }
  return static_cast<Memory*>(args.memory ? args.memory : args.device->memories.front());
}

template <typename Args>
absl::Status MakeBuffer(Args& args, const void* data, const ArrayShape& shape,
                        const Dimensions& strides, std::shared_ptr<void> owner) {
  HLOX_ASSIGN_OR_RETURN(const auto memory, MemoryOf(args));
  PjRtClient& client = *args.client->client;
  PjRtDevice* const device = memory->device->device;
  if (!shape.minor_to_major.empty() && !HasLayoutOf(strides, shape)) {
    HLOX_ASSIGN_OR_RETURN(auto arranged, AllocateOnHost(shape.ByteSize()));
    StridedCopy(data, strides, shape, arranged.get());
    owner = std::move(arranged);
    data = owner.get();
  }
  HLOX_ASSIGN_OR_RETURN(
      auto buffer, shape.minor_to_major.empty()
                       ? client.BufferFromHostBuffer(data, shape.type, shape.dimensions, strides,
                                                     std::move(owner), device)
                       : client.BufferInLayout(data, shape, std::move(owner), device));
  args.buffer = new PJRT_Buffer(std::move(buffer), memory);
  return absl::OkStatus();
}

absl::Status FromHost(PJRT_Client_BufferFromHostBuffer_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto shape,
                        NewShape(args.type, args.dims, args.num_dims, args.device_layout));
  Dimensions strides(args.byte_strides, args.byte_strides + args.num_byte_strides);
  if (strides.empty()) strides = ArrayShape{shape.type, shape.dimensions}.ByteStrides();
  if (strides.size() != args.num_dims) {
    return absl::InvalidArgumentError("The strides do not fit " + shape.ToString());
  }
  auto released = std::make_unique<PJRT_Event>();
  std::shared_ptr<void> owner;
  if (args.host_buffer_semantics >= PJRT_HostBufferSemantics_kImmutableZeroCopy &&
      reinterpret_cast<uintptr_t>(args.data) % kSharedAlignment == 0 &&
      shape.ByteSize() >= kSmallestSharedBytes) {
    released->pending = std::make_shared<Outcome>();
    owner.reset(const_cast<void*>(args.data),
                [outcome = released->pending](void*) { outcome->Set(absl::OkStatus()); });
  }
  HLOX_RETURN_IF_ERROR(MakeBuffer(args, args.data, shape, strides, std::move(owner)));
  if (args.host_buffer_semantics == PJRT_HostBufferSemantics_kImmutableZeroCopy) {
    args.buffer->buffer->NoteMemoryIsConstant();
  }
  args.done_with_host_buffer = released.release();
  return absl::OkStatus();
}

absl::Status CreateView(PJRT_Client_CreateViewOfDeviceBuffer_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto shape,
                        NewShape(args.element_type, args.dims, args.num_dims, args.layout));
  const auto release = [callback = args.on_delete_callback,
                        user = args.on_delete_callback_arg](void* data) {
    if (callback != nullptr) callback(data, user);
  };
  std::shared_ptr<void> owner(args.device_buffer_ptr, release);
  if (gpu::AsGpu(args.client->local_devices.front()->device) == nullptr) {
    return MakeBuffer(args, args.device_buffer_ptr, shape, shape.ByteStrides(), std::move(owner));
  }
  HLOX_ASSIGN_OR_RETURN(const auto memory, MemoryOf(args));
  auto buffer =
      gpu::AsGpu(memory->device->device)->Import(shape, args.device_buffer_ptr, std::move(owner));
  if (buffer.ok()) args.buffer = new PJRT_Buffer(*std::move(buffer), memory);
  return buffer.status();
}

// In the memory of the buffer's own device. The C API lets the contents come later, with the ready
// event. They do only after Ctrl-C, so that the host's own wait raises it in place of an error.
absl::StatusOr<std::shared_ptr<void>> Contents(PjRtBuffer& buffer) {
  gpu::Buffer* on_gpu = gpu::AsGpu(&buffer);
  if (!on_gpu && buffer.IsReady()) return buffer.AcquireExternalReference(nullptr);
  ScopedGilRelease released;
  if (on_gpu) return on_gpu->Export({}, /*take_ownership=*/false, PythonSignals());
  auto contents = buffer.AcquireExternalReference(PythonSignals());
  return absl::IsCancelled(contents.status()) ? buffer.AcquireEarlyReference() : contents;
}

PJRT_Event* CopyToHost(PjRtBuffer& buffer, const ArrayShape& host_shape, void* host) {
  gpu::Buffer* on_gpu = gpu::AsGpu(&buffer);
  std::optional<ScopedGilRelease> released;
  if (on_gpu) released.emplace();
  if (on_gpu && host_shape.minor_to_major == buffer.shape().minor_to_major) {
    return new PJRT_Event{on_gpu->CopyToHost(host, PythonSignals()), nullptr};
  }
  const auto outcome = std::make_shared<Outcome>();
  buffer.OnContents([=, strides = buffer.shape().ByteStrides()](const auto& contents) {
    if (contents.ok()) StridedCopy(contents->get(), strides, host_shape, host);
    outcome->Set(contents.status());
  });
  buffer.PrepareToWait(/*may_block=*/false).IgnoreError();
  return new PJRT_Event{absl::OkStatus(), outcome};
}

absl::Status ToHost(PJRT_Buffer_ToHostBuffer_Args& args) {
  const ArrayShape& shape = args.src->buffer->shape();
  ArrayShape host_shape = shape;
  if (args.host_layout != nullptr) {
    HLOX_RETURN_IF_ERROR(ApplyLayout(args.host_layout, host_shape));
  }
  const size_t size = shape.ByteSize();
  args.event = nullptr;
  if (args.dst == nullptr) {
    args.dst_size = size;
    return absl::OkStatus();
  }
  if (args.dst_size < size) {
    return absl::InvalidArgumentError(
        absl::StrCat(shape.ToString(), " does not fit in ", args.dst_size, " bytes"));
  }
  args.event = CopyToHost(*args.src->buffer, host_shape, args.dst);
  return absl::OkStatus();
}

PJRT_Error* Copy(PJRT_Buffer& source, PJRT_Memory* memory, PJRT_Buffer*& result) {
  ScopedGilRelease released;
  PjRtDevice* device = static_cast<Memory*>(memory)->device->device;
  auto copy = source.buffer->CopyToDevice(device, PythonSignals());
  if (copy.ok()) result = new PJRT_Buffer(*std::move(copy), memory);
  return ToError(copy.status());
}

absl::Status AddReference(PJRT_Buffer_IncreaseExternalReferenceCount_Args& args) {
  HLOX_ASSIGN_OR_RETURN(auto contents, Contents(*args.buffer->buffer));
  std::lock_guard lock(args.buffer->mutex);
  args.buffer->contents = std::move(contents);
  ++args.buffer->external_references;
  return absl::OkStatus();
}

absl::Status DropReference(PJRT_Buffer_DecreaseExternalReferenceCount_Args& args) {
  std::shared_ptr<void> released;  // Destroyed outside the lock.
  std::lock_guard lock(args.buffer->mutex);
  if (args.buffer->external_references == 0) {
    return absl::InvalidArgumentError("The buffer has no external reference to drop");
  }
  if (--args.buffer->external_references == 0) released.swap(args.buffer->contents);
  return absl::OkStatus();
}

absl::Status DataPointer(PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args& args) {
  const auto contents = Contents(*args.buffer->buffer);
  if (contents.ok()) args.device_memory_ptr = contents->get();
  return contents.status();
}

absl::Status UnsafePointer(PJRT_Buffer_UnsafePointer_Args& args) {
  const auto contents = Contents(*args.buffer->buffer);
  if (contents.ok()) args.buffer_pointer = reinterpret_cast<uintptr_t>(contents->get());
  return contents.status();
}

void AddShapeFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_Buffer_ElementType) = [](auto* args) -> PJRT_Error* {
    args->type = ToBufferType(args->buffer->buffer->shape().type);
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_Dimensions) = [](auto* args) -> PJRT_Error* {
    args->dims = args->buffer->buffer->shape().dimensions.data();
    args->num_dims = args->buffer->buffer->shape().dimensions.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_UnpaddedDimensions) = [](auto* args) -> PJRT_Error* {
    args->unpadded_dims = args->buffer->buffer->shape().dimensions.data();
    args->num_dims = args->buffer->buffer->shape().dimensions.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_DynamicDimensionIndices) = [](auto* args) -> PJRT_Error* {
    args->dynamic_dim_indices = nullptr;
    args->num_dynamic_dims = 0;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_OnDeviceSizeInBytes) = [](auto* args) -> PJRT_Error* {
    args->on_device_size_in_bytes = args->buffer->buffer->shape().ByteSize();
    return nullptr;
  };
}

}  // namespace

void AddBufferFunctions(PJRT_Api& api) {
  AddShapeFunctions(api);
  HLOX_SLOT(api, PJRT_Client_BufferFromHostBuffer) = Serve<FromHost>;
  HLOX_GROWN_SLOT(api, PJRT_Client_CreateViewOfDeviceBuffer, buffer) = Serve<CreateView>;
  HLOX_SLOT(api, PJRT_Buffer_ToHostBuffer) = Serve<ToHost>;
  HLOX_SLOT(api, PJRT_Buffer_IncreaseExternalReferenceCount) = Serve<AddReference>;
  HLOX_SLOT(api, PJRT_Buffer_DecreaseExternalReferenceCount) = Serve<DropReference>;
  HLOX_SLOT(api, PJRT_Buffer_OpaqueDeviceMemoryDataPointer) = Serve<DataPointer>;
  HLOX_SLOT(api, PJRT_Buffer_UnsafePointer) = Serve<UnsafePointer>;
  HLOX_SLOT(api, PJRT_Buffer_CopyToDevice) = [](auto* args) {
    return Copy(*args->buffer, args->dst_device->memories.front(), args->dst_buffer);
  };
  HLOX_SLOT(api, PJRT_Buffer_CopyToMemory) = [](auto* args) {
    return Copy(*args->buffer, args->dst_memory, args->dst_buffer);
  };
  HLOX_SLOT(api, PJRT_Buffer_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->buffer;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_Delete) = [](auto* args) -> PJRT_Error* {
    args->buffer->buffer->Delete();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_IsDeleted) = [](auto* args) -> PJRT_Error* {
    args->is_deleted = args->buffer->buffer->IsDeleted();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_IsOnCpu) = [](auto* args) -> PJRT_Error* {
    args->is_on_cpu = gpu::AsGpu(args->buffer->buffer.get()) == nullptr;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_Device) = [](auto* args) -> PJRT_Error* {
    args->device = args->buffer->memory->device;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_Memory) = [](auto* args) -> PJRT_Error* {
    args->memory = args->buffer->memory;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Buffer_ReadyEvent) = [](auto* args) -> PJRT_Error* {
    // JAX asks for the event when it is about to wait. If it only polls, it keeps the GIL.
    PjRtBuffer& buffer = *args->buffer->buffer;
    const absl::Status possible = buffer.PrepareToWait(/*may_block=*/!HoldsGil());
    args->event = possible.ok() ? ReadyEvent(buffer) : new PJRT_Event{possible, nullptr};
    return nullptr;
  };
}

}  // namespace xla::c_api
