// Ops that pass values along: constants, identities, Switch and Merge.

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;

absl::Status Const(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(Tensor value, node.Attr<Tensor>("value"));
  context.set_output(0, std::move(value));
  return absl::OkStatus();
}

absl::Status Forward(const Node&, OpKernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) context.set_output(i, context.TakeInput(i));
  return absl::OkStatus();
}

KernelOr CreateIdentityN(const KernelConstruction& construction) {
  HLOX_RETURN_IF_ERROR(construction.CheckArity(-1, construction.input_types.size()));
  return MakeSimpleKernel(construction.node, Forward);
}

KernelOr CreatePlaceholder(const KernelConstruction&) {
  return InvalidArgument("a value must be fed for it");
}

absl::Status Switch(const Node&, OpKernelContext& context) {
  const Tensor& predicate = context.input(1);
  if (predicate.rank() != 0) {
    return InvalidArgument("the predicate must be a scalar, not ", predicate.ShapeString());
  }
  const bool taken = *predicate.data<uint8_t>() != 0;
  context.set_output(taken, context.TakeInput(0));
  return absl::OkStatus();
}

absl::Status Merge(const Node&, OpKernelContext& context) {
  int64_t index = 0;
  while (!context.input(index).has_value()) ++index;
  context.set_output(0, context.TakeInput(index));
  HLOX_ASSIGN_OR_RETURN(Tensor chosen, IntegerTensor(DataType::kInt32, {}, {index}));
  context.set_output(1, std::move(chosen));
  return absl::OkStatus();
}

KernelOr CreateMerge(const KernelConstruction& construction) {
  HLOX_RETURN_IF_ERROR(construction.CheckArity(-1, 2));
  if (construction.input_types.empty()) return InvalidArgument("needs at least one input");
  return MakeSimpleKernel(construction.node, Merge);
}

const bool registered = [] {
  for (const char* op :
       {"Identity", "StopGradient", "PreventGradient", "Snapshot", "PlaceholderWithDefault"}) {
    RegisterKernel(op, {SimpleKernel({{kAny}, 1}, Forward)});
  }
  RegisterKernel("Const", {SimpleKernel({{}, 1}, Const)});
  RegisterKernel("NoOp", {SimpleKernel({{}, 0}, Forward)});
  RegisterKernel("IdentityN", {CreateIdentityN});
  RegisterKernel("Placeholder", {CreatePlaceholder});
  RegisterKernel("Merge", {CreateMerge, /*merges=*/true});
  return RegisterKernel("Switch", {SimpleKernel({{kAny, DataType::kBool}, 2}, Switch),
                                   /*merges=*/false, /*switches=*/true});
}();

}  // namespace
}  // namespace hlox
