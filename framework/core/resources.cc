#include "framework/core/resources.h"

#include "base/status_macros.h"

namespace hlox {

absl::StatusOr<Tensor> Variable::Read() {
  std::lock_guard lock(mutex_);
  if (shards_.has_value()) return shards_.Gather();
  if (!value_.has_value()) return NotInitialized();
  return value_;
}

absl::Status Variable::CheckAssignable(const Tensor& value) const {
  if (value.type() != type_ || !shape_.Admits(value.dims())) {
    return InvalidArgument("variable '", name_, "' is ", DataTypeName(type_), shape_.ToString(),
                           ", and can't take ", value.ShapeString());
  }
  return absl::OkStatus();
}

absl::Status Variable::Assign(Tensor value) {
  HLOX_RETURN_IF_ERROR(CheckAssignable(value));
  HLOX_ASSIGN_OR_RETURN(Tensor owned, value.Owned());
  ShardedTensor no_shards;
  std::lock_guard lock(mutex_);
  std::swap(value_, owned);  // The old value is freed after the lock is released.
  std::swap(shards_, no_shards);
  return absl::OkStatus();
}

const Dims* Variable::dims() const {
  if (shards_.has_value()) return &shards_.layout->dims;
  return value_.has_value() ? &value_.dims() : nullptr;
}

std::shared_ptr<Variable> Variable::Clone() const {
  auto clone = std::make_shared<Variable>(name_, type_, shape_);
  clone->value_ = value_;
  clone->shards_ = shards_;
  clone->sharding_ = sharding_;
  return clone;
}

absl::Status Variable::MakeWhole() {
  if (!shards_.has_value()) return absl::OkStatus();
  HLOX_ASSIGN_OR_RETURN(value_, shards_.Gather());
  shards_ = {};
  return absl::OkStatus();
}

absl::Status Variable::MakeSharded(const std::shared_ptr<const ShardLayout>& layout) {
  if (shards_.has_value() && *shards_.layout == *layout) return absl::OkStatus();
  HLOX_RETURN_IF_ERROR(MakeWhole());
  if (!value_.has_value()) return absl::OkStatus();
  HLOX_ASSIGN_OR_RETURN(shards_,
                        ShardedTensor::Split(value_, layout, ShardedTensor::Memory::kCopy));
  value_.Clear();
  return absl::OkStatus();
}

absl::Status Variable::NotInitialized() const {
  return absl::FailedPreconditionError(
      absl::StrCat("variable '", name_, "' is not initialized: run its initializer first"));
}

}  // namespace hlox
