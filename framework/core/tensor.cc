#include "framework/core/tensor.h"

#include <algorithm>
#include <cstring>

#include "base/status_macros.h"
#include "xla/pjrt/common/allocator.h"

namespace hlox {
namespace {

using xla::Allocator;

// Memory from the allocator that compiled programs use, so that both draw on one cache.
class AllocatedBuffer final : public TensorBuffer {
 public:
  AllocatedBuffer(void* data, int64_t bytes) : TensorBuffer(data, true), bytes_(bytes) {}
  ~AllocatedBuffer() override { Allocator::Default().Free(data(), bytes_); }

 private:
  const int64_t bytes_;
};

class SharedBuffer final : public TensorBuffer {
 public:
  SharedBuffer(const void* data, bool writable, std::shared_ptr<void> owner)
      : TensorBuffer(const_cast<void*>(data), writable), owner_(std::move(owner)) {}

 private:
  const std::shared_ptr<void> owner_;
};

std::shared_ptr<TensorBuffer> Holding(std::shared_ptr<void> object) {
  const void* data = object.get();
  return std::make_shared<SharedBuffer>(data, true, std::move(object));
}

absl::Status OutOfMemory(DataType type, const Dims& dims) {
  return absl::ResourceExhaustedError(
      absl::StrCat("out of memory allocating ", DataTypeName(type), DimsToString(dims)));
}

}  // namespace

// If it is inlined, GCC warns that moving a scalar's empty Dims reads uninitialised memory.
[[gnu::noinline]] Tensor::Tensor(DataType type, Dims dims, std::shared_ptr<TensorBuffer> buffer)
    : type_(type), dims_(std::move(dims)), buffer_(std::move(buffer)) {}

absl::StatusOr<Tensor> Tensor::Allocate(DataType type, Dims dims) {
  const int64_t count = CountElements(dims);
  if (count < 0) return InvalidArgument("no tensor can have the shape ", DimsToString(dims));
  if (type == DataType::kString) {
    std::shared_ptr<std::string[]> strings(new (std::nothrow) std::string[count]);
    if (strings == nullptr) return OutOfMemory(type, dims);
    return Tensor(type, std::move(dims), Holding(std::move(strings)));
  }
  const int width = ByteWidth(type);
  if (width == 0) return InvalidArgument("there are no arrays of the type ", DataTypeName(type));
  void* data = Allocator::Default().Allocate(count * width);
  if (data == nullptr) return OutOfMemory(type, dims);
  return Tensor(type, std::move(dims), std::make_shared<AllocatedBuffer>(data, count * width));
}

absl::StatusOr<Tensor> Tensor::Zeros(DataType type, Dims dims) {
  absl::StatusOr<Tensor> tensor = Allocate(type, std::move(dims));
  if (tensor.ok()) std::memset(tensor->data(), 0, tensor->byte_size());
  return tensor;
}

absl::StatusOr<Tensor> Tensor::FromBytes(DataType type, Dims dims, const void* data) {
  absl::StatusOr<Tensor> tensor = Allocate(type, std::move(dims));
  if (tensor.ok()) {
    std::copy_n(static_cast<const char*>(data), tensor->byte_size(), tensor->data<char>());
  }
  return tensor;
}

Tensor Tensor::Borrow(DataType type, Dims dims, const void* data, std::shared_ptr<void> owner) {
  return Tensor(type, std::move(dims),
                std::make_shared<SharedBuffer>(data, false, std::move(owner)));
}

Tensor Tensor::FromBool(bool value) {
  alignas(64) static const bool kFalse = false;
  alignas(64) static const bool kTrue = true;
  static const Tensor* const tensors = new Tensor[2]{Borrow(DataType::kBool, {}, &kFalse, nullptr),
                                                     Borrow(DataType::kBool, {}, &kTrue, nullptr)};
  return tensors[value];
}

Tensor Tensor::FromVariable(std::shared_ptr<Variable> variable) {
  return Tensor(DataType::kResource, {}, Holding(std::move(variable)));
}

Tensor Tensor::FromList(TensorList list) {
  return Tensor(DataType::kVariant, {}, Holding(std::make_shared<TensorList>(std::move(list))));
}

absl::StatusOr<Tensor> Tensor::Copy() const {
  if (type_ == DataType::kVariant) return FromList(list());
  if (type_ == DataType::kResource || !has_value()) return *this;
  absl::StatusOr<Tensor> copy = FromBytes(type_, dims_, data());
  if (copy.ok() && type_ == DataType::kString) {
    std::copy_n(data<std::string>(), size(), copy->data<std::string>());
  }
  return copy;
}

absl::StatusOr<Tensor> Tensor::Owned() const {
  if (has_value() && !buffer_->writable()) return Copy();
  return *this;
}

absl::StatusOr<Dims> Tensor::ToIntegers() const {
  if (type_ == DataType::kInt32) return Dims(data<int32_t>(), data<int32_t>() + size());
  if (type_ == DataType::kInt64) return Dims(data<int64_t>(), data<int64_t>() + size());
  return InvalidArgument("expected int32 or int64, not ", ShapeString());
}

std::string Tensor::ShapeString() const { return DataTypeName(type_) + DimsToString(dims_); }

}  // namespace hlox
