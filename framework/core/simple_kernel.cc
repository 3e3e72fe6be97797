#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

class FunctionKernel final : public OpKernel {
 public:
  FunctionKernel(const Node& node, ComputeFunction compute) : node_(node), compute_(compute) {}
  absl::Status Compute(OpKernelContext& context) override { return compute_(node_, context); }

 private:
  const Node& node_;
  const ComputeFunction compute_;
};

}  // namespace

absl::Status Signature::Check(const KernelConstruction& construction) const {
  HLOX_RETURN_IF_ERROR(construction.CheckArity(inputs.size(), num_outputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != kAny && inputs[i] != construction.input_types[i]) {
      return InvalidArgument("input ", i, " must be ", DataTypeName(inputs[i]), ", not ",
                             DataTypeName(construction.input_types[i]));
    }
  }
  return absl::OkStatus();
}

std::unique_ptr<OpKernel> MakeSimpleKernel(const Node& node, ComputeFunction compute) {
  return std::make_unique<FunctionKernel>(node, compute);
}

KernelFactory SimpleKernel(Signature signature, ComputeFunction compute) {
  return [=](const KernelConstruction& construction) -> KernelOr {
    HLOX_RETURN_IF_ERROR(signature.Check(construction));
    return MakeSimpleKernel(construction.node, compute);
  };
}

KernelFactory VariadicKernel(size_t least_inputs, int num_outputs, ComputeFunction compute) {
  return [=](const KernelConstruction& construction) -> KernelOr {
    HLOX_RETURN_IF_ERROR(construction.CheckArity(-1, num_outputs));
    if (construction.input_types.size() < least_inputs) {
      return InvalidArgument("takes at least ", least_inputs, " inputs");
    }
    return MakeSimpleKernel(construction.node, compute);
  };
}

absl::StatusOr<int64_t> ScalarInteger(const Tensor& tensor, const char* what) {
  if (tensor.size() == 1 && tensor.type() == DataType::kInt32) return *tensor.data<int32_t>();
  if (tensor.size() == 1 && tensor.type() == DataType::kInt64) return *tensor.data<int64_t>();
  return InvalidArgument(what, " must be one int32 or int64, not ", tensor.ShapeString());
}

absl::StatusOr<Tensor> IntegerTensor(DataType type, Dims dims, absl::Span<const int64_t> values) {
  if (type == DataType::kInt64) return Tensor::FromBytes(type, std::move(dims), values.data());
  if (type != DataType::kInt32) {
    return InvalidArgument("the result must be int32 or int64, not ", DataTypeName(type));
  }
  HLOX_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, std::move(dims)));
  int32_t* next = tensor.data<int32_t>();
  for (int64_t value : values) {
    if (value != static_cast<int32_t>(value)) return InvalidArgument(value, " overflows int32");
    *next++ = value;
  }
  return tensor;
}

}  // namespace hlox
