#include "framework/core/resources.h"

#include "framework/core/status_macros.h"

namespace hlox {

absl::StatusOr<Tensor> Variable::Read() {
  std::lock_guard lock(mutex_);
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
  std::lock_guard lock(mutex_);
  std::swap(value_, owned);  // The old value is freed after the lock is released.
  return absl::OkStatus();
}

absl::Status Variable::NotInitialized() const {
  return absl::FailedPreconditionError(
      absl::StrCat("variable '", name_, "' is not initialized: run its initializer first"));
}

}  // namespace hlox
