#include "framework/core/adder.h"

namespace hlox {

absl::StatusOr<Tensor> Adder::Add(const Tensor& a, const Tensor& b, const Step& step) {
  if (!a.has_value() || !b.has_value()) return a.has_value() ? a : b;
  if (a.type() != b.type() || a.dims() != b.dims()) {
    return InvalidArgument("can't add the elements ", a.ShapeString(), " and ", b.ShapeString());
  }
  if (a.type() != DataType::kVariant) return AddArrays({a, b}, step);
  TensorList sum = a.list();
  const TensorList& other = b.list();
  if (sum.element_type != other.element_type || sum.elements.size() != other.elements.size()) {
    return InvalidArgument("can't add lists that differ in type or length");
  }
  sum.depth = std::max(sum.depth, other.depth);
  for (size_t i = 0; i < sum.elements.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(sum.elements[i], Add(sum.elements[i], other.elements[i], step));
  }
  return Tensor::FromList(std::move(sum));
}

absl::StatusOr<Tensor> Adder::AddArrays(Tensors values, const Step& step) {
  HLOX_ASSIGN_OR_RETURN(const Executor* adder, AdderFor(values[0].type()));
  Step unmeasured{step.interruption};
  HLOX_RETURN_IF_ERROR(adder->Run(values, unmeasured));
  return std::move(values[0]);
}

absl::StatusOr<const Executor*> Adder::AdderFor(DataType type) {
  std::unique_lock lock(mutex_);
  if (const auto found = adders_.find(type); found != adders_.end()) return found->second.get();
  lock.unlock();  // Making a kernel may take the GIL.
  Function function = FunctionOfNode({name_, "AddV2", {}, {type}, {{"T", {type}}}}, {type, type});
  HLOX_ASSIGN_OR_RETURN(auto adder, Executor::Create(std::move(function), runtime_));
  lock.lock();
  return adders_.try_emplace(type, std::move(adder)).first->second.get();
}

}  // namespace hlox
