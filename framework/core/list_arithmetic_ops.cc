// ZerosLike and AddN of lists and optional values, which the gradients of loops and branches use.

#include <map>
#include <mutex>

#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kList = DataType::kVariant;

absl::StatusOr<Tensor> Zeroed(const Tensor& value) {
  if (!value.has_value()) return value;
  if (value.type() != kList) return Tensor::Zeros(value.type(), value.dims());
  TensorList list = value.list();
  for (Tensor& element : list.elements) {
    HLOX_ASSIGN_OR_RETURN(element, Zeroed(element));
  }
  return Tensor::FromList(std::move(list));
}

absl::Status ZerosLike(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Tensor zeros, Zeroed(context.input(0)));
  return context.SetOutputs({std::move(zeros)});
}

class AddKernel final : public OpKernel {
 public:
  explicit AddKernel(const KernelConstruction& construction)
      : name_(construction.node.name), runtime_(construction.runtime) {}

  absl::Status Compute(OpKernelContext& context) override {
    Tensor total = context.input(0);
    for (int i = 1; i < context.num_inputs(); ++i) {
      HLOX_ASSIGN_OR_RETURN(total, Add(total, context.input(i), context.step()));
    }
    return context.SetOutputs({std::move(total)});
  }

 private:
  absl::StatusOr<Tensor> Add(const Tensor& a, const Tensor& b, const Step& step) {
    if (!a.has_value() || !b.has_value()) return a.has_value() ? a : b;
    if (a.type() != b.type() || a.dims() != b.dims()) {
      return InvalidArgument("can't add the elements ", a.ShapeString(), " and ", b.ShapeString());
    }
    if (a.type() != kList) return AddArrays({a, b}, step);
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

  absl::StatusOr<Tensor> AddArrays(Tensors values, const Step& step) {
    HLOX_ASSIGN_OR_RETURN(const Executor* adder, AdderFor(values[0].type()));
    Step unmeasured{step.interruption};
    HLOX_RETURN_IF_ERROR(adder->Run(values, unmeasured));
    return std::move(values[0]);
  }

  absl::StatusOr<const Executor*> AdderFor(DataType type) {
    std::unique_lock lock(mutex_);
    if (const auto found = adders_.find(type); found != adders_.end()) return found->second.get();
    lock.unlock();  // Making a kernel may take the GIL.
    Function function = FunctionOfNode({name_, "AddV2", {}, {type}, {{"T", {type}}}}, {type, type});
    HLOX_ASSIGN_OR_RETURN(auto adder, Executor::Create(std::move(function), runtime_));
    lock.lock();
    return adders_.try_emplace(type, std::move(adder)).first->second.get();
  }

  const std::string name_;
  Runtime& runtime_;
  std::mutex mutex_;
  std::map<DataType, std::unique_ptr<Executor>> adders_;
};

bool TakesLists(const KernelConstruction& construction) {
  return !construction.input_types.empty() && construction.input_types[0] == kList;
}

KernelOr CreateZerosLike(const KernelConstruction& construction) {
  if (!TakesLists(construction)) return CreateDefaultKernel(construction);
  return SimpleKernel({{kList}, 1}, ZerosLike)(construction);
}

KernelOr CreateAdd(const KernelConstruction& construction) {
  if (!TakesLists(construction)) return CreateDefaultKernel(construction);
  return std::make_unique<AddKernel>(construction);
}

const bool registered =
    RegisterKernel("ZerosLike", {CreateZerosLike}) && RegisterKernel("AddN", {CreateAdd});

}  // namespace
}  // namespace hlox
