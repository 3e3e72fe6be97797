#include "jit/tf_allocator_adapter.h"

#include "base/status_macros.h"

namespace jit {
namespace {

using hlox::DataType;

class DeviceMemory final : public hlox::TensorBuffer {
 public:
  explicit DeviceMemory(std::shared_ptr<void> memory)
      : TensorBuffer(memory.get(), /*writable=*/true), memory_(std::move(memory)) {}

 private:
  const std::shared_ptr<void> memory_;
};

constexpr std::pair<DataType, xla::PrimitiveType> kTypes[] = {
    {DataType::kFloat32, xla::F32},     {DataType::kInt32, xla::S32},
    {DataType::kInt64, xla::S64},       {DataType::kBool, xla::PRED},
    {DataType::kFloat64, xla::F64},     {DataType::kFloat16, xla::F16},
    {DataType::kBfloat16, xla::BF16},   {DataType::kInt8, xla::S8},
    {DataType::kInt16, xla::S16},       {DataType::kUint8, xla::U8},
    {DataType::kUint16, xla::U16},      {DataType::kUint32, xla::U32},
    {DataType::kUint64, xla::U64},      {DataType::kComplex64, xla::C64},
    {DataType::kComplex128, xla::C128},
};

}  // namespace

absl::StatusOr<std::unique_ptr<xla::PjRtBuffer>> LendToDevice(const hlox::Tensor& tensor,
                                                              xla::PjRtDevice* device) {
  for (const auto& [host_type, device_type] : kTypes) {
    if (host_type != tensor.type()) continue;
    const xla::ArrayShape shape{device_type, tensor.dims(), {}};
    return device->client()->BufferFromHostBuffer(tensor.data(), shape.type, shape.dimensions,
                                                  shape.ByteStrides(), tensor.buffer(), device);
  }
  return hlox::InvalidArgument("Compiled code can't take ", tensor.ShapeString());
}

absl::StatusOr<hlox::Tensor> AdoptFromDevice(xla::PjRtBuffer& buffer, DataType type,
                                             xla::Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(std::shared_ptr<void> memory, buffer.ReleaseOwnership(interruption));
  return hlox::Tensor(type, buffer.shape().dimensions,
                      std::make_shared<DeviceMemory>(std::move(memory)));
}

}  // namespace jit
