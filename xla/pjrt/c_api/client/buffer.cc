#include "xla/pjrt/c_api/client/buffer.h"

#include <cstdlib>

#include "base/status_macros.h"
#include "xla/pjrt/c_api/element_types.h"

namespace xla::c_api {

absl::StatusOr<std::unique_ptr<PjRtBuffer>> PluginBuffer::Adopt(Api api, PJRT_Buffer* handle,
                                                                PjRtDevice* device) {
  std::unique_ptr<PluginBuffer> buffer(new PluginBuffer(api, handle, device));
  HLOX_RETURN_IF_ERROR(buffer->ReadShape());
  return buffer;
}

PluginBuffer::~PluginBuffer() {
  HLOX_PJRT_ARGS(Buffer_Destroy, args);
  args.buffer = handle_;
  api_.Call(&PJRT_Api::PJRT_Buffer_Destroy, args).IgnoreError();
}

absl::Status PluginBuffer::ReadShape() {
  HLOX_PJRT_ARGS(Buffer_ElementType, element);
  HLOX_PJRT_ARGS(Buffer_Dimensions, dimensions);
  element.buffer = dimensions.buffer = handle_;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Buffer_ElementType, element));
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Buffer_Dimensions, dimensions));
  HLOX_ASSIGN_OR_RETURN(const PrimitiveType type, ToPrimitiveType(element.type));
  shape_.type = type;
  shape_.dimensions.assign(dimensions.dims, dimensions.dims + dimensions.num_dims);
  return absl::OkStatus();
}

void PluginBuffer::Delete() {
  HLOX_PJRT_ARGS(Buffer_Delete, args);
  args.buffer = handle_;
  api_.Call(&PJRT_Api::PJRT_Buffer_Delete, args).IgnoreError();
}

bool PluginBuffer::IsDeleted() const {
  HLOX_PJRT_ARGS(Buffer_IsDeleted, args);
  args.buffer = handle_;
  return api_.Call(&PJRT_Api::PJRT_Buffer_IsDeleted, args).ok() && args.is_deleted;
}

absl::StatusOr<PJRT_Event*> PluginBuffer::ReadyEvent() const {
  HLOX_PJRT_ARGS(Buffer_ReadyEvent, args);
  args.buffer = handle_;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Buffer_ReadyEvent, args));
  return args.event;
}

bool PluginBuffer::IsReady() const {
  const auto event = ReadyEvent();
  return !event.ok() || api_.IsOver(*event);
}

absl::Status PluginBuffer::BlockHostUntilReady(Interruption* interruption) {
  const auto event = ReadyEvent();
  return event.ok() ? api_.Await(*event, interruption) : event.status();
}

void PluginBuffer::OnReady(std::function<void(absl::Status)> callback) {
  const auto event = ReadyEvent();
  if (!event.ok()) return callback(event.status());
  api_.WhenOver(*event, std::move(callback));
}

absl::StatusOr<std::shared_ptr<void>> PluginBuffer::AcquireExternalReference(
    Interruption* interruption) {
  HLOX_RETURN_IF_ERROR(BlockHostUntilReady(interruption));
  const size_t size = shape_.ByteSize();
  const std::shared_ptr<void> copy(std::malloc(size + 1), std::free);
  if (copy == nullptr) return absl::ResourceExhaustedError("No memory for " + shape_.ToString());
  if (size == 0) return copy;

  Dimensions row_major;
  for (int axis = shape_.dimensions.size(); axis-- > 0;) row_major.push_back(axis);
  PJRT_Buffer_MemoryLayout layout{PJRT_Buffer_MemoryLayout_STRUCT_SIZE};
  layout.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
  layout.tiled = {PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE, nullptr, row_major.data(),
                  row_major.size()};
  HLOX_PJRT_ARGS(Buffer_ToHostBuffer, args);
  args.src = handle_;
  args.host_layout = &layout;
  args.dst = copy.get();
  args.dst_size = size;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Buffer_ToHostBuffer, args));
  HLOX_RETURN_IF_ERROR(api_.Await(args.event, nullptr));  // The plugin is writing to `copy`.
  return copy;
}

absl::StatusOr<std::shared_ptr<void>> PluginBuffer::ReleaseOwnership(Interruption* interruption) {
  auto contents = AcquireExternalReference(interruption);
  if (contents.ok()) Delete();
  return contents;
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> PluginBuffer::CopyToDevice(PjRtDevice* device,
                                                                       Interruption* interruption) {
  if (device->client() == device_->client() && device != device_) {
    HLOX_PJRT_ARGS(Buffer_CopyToDevice, args);
    args.buffer = handle_;
    args.dst_device = static_cast<PluginDevice*>(device)->handle();
    HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Buffer_CopyToDevice, args));
    return Adopt(api_, args.dst_buffer, device);
  }
  HLOX_ASSIGN_OR_RETURN(const auto contents, AcquireExternalReference(interruption));
  return device->client()->BufferFromHostBuffer(contents.get(), shape_.type, shape_.dimensions,
                                                shape_.ByteStrides(), contents, device);
}

}  // namespace xla::c_api
