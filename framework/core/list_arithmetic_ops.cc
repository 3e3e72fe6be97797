// ZerosLike and AddN of lists and optional values, which the gradients of loops and branches use.

#include "framework/core/adder.h"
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
  explicit AddKernel(const KernelConstruction& construction) : adder_(construction) {}

  absl::Status Compute(OpKernelContext& context) override {
    Tensor total = context.input(0);
    for (int i = 1; i < context.num_inputs(); ++i) {
      HLOX_ASSIGN_OR_RETURN(total, adder_.Add(total, context.input(i), context.step()));
    }
    return context.SetOutputs({std::move(total)});
  }

 private:
  Adder adder_;
};

bool TakesLists(const KernelConstruction& construction) {
  return !construction.input_types.empty() && construction.input_types[0] == kList;
}

KernelOr CreateZerosLike(const KernelConstruction& construction) {
  const bool takes_strings = construction.input_types == std::vector{DataType::kString};
  if (!TakesLists(construction) && !takes_strings) return CreateDefaultKernel(construction);
  return SimpleKernel({{Signature::kAny}, 1}, ZerosLike)(construction);
}

KernelOr CreateAdd(const KernelConstruction& construction) {
  if (!TakesLists(construction)) return CreateDefaultKernel(construction);
  return std::make_unique<AddKernel>(construction);
}

const bool registered =
    RegisterKernel("ZerosLike", {CreateZerosLike}) && RegisterKernel("AddN", {CreateAdd});

}  // namespace
}  // namespace hlox
