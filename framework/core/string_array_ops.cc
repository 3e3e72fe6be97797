// The ops on arrays in general, where the elements are strings. Other types go to the default
// kernel.

#include <algorithm>

#include "framework/core/elements.h"
#include "framework/core/executor.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kString = DataType::kString;
constexpr DataType kNumber = DataType::kInt32;

// Numbers the strings, lets the op move the numbers, and then looks them up. So it is written once.
class MovingKernel final : public OpKernel {
 public:
  explicit MovingKernel(std::unique_ptr<Executor> mover) : mover_(std::move(mover)) {}

  absl::Status Compute(OpKernelContext& context) override {
    const std::string padding;
    std::vector<const std::string*> strings = {&padding};
    Tensors values;
    for (int k = 0; k < context.num_inputs(); ++k) {
      const Tensor& input = context.input(k);
      values.push_back(input);
      if (input.type() != kString) continue;
      if (strings.size() + input.size() > INT32_MAX) return InvalidArgument("too many strings");
      HLOX_ASSIGN_OR_RETURN(values[k], Tensor::Allocate(kNumber, input.dims()));
      for (int64_t i = 0, size = input.size(); i < size; ++i) {
        values[k].data<int32_t>()[i] = strings.size();
        strings.push_back(input.data<std::string>() + i);
      }
    }
    Step unmeasured{context.step().interruption};
    HLOX_RETURN_IF_ERROR(mover_->Run(values, unmeasured));
    for (Tensor& value : values) {
      const Tensor numbers = value;
      HLOX_ASSIGN_OR_RETURN(value, Tensor::Allocate(kString, numbers.dims()));
      for (int64_t i = 0, size = value.size(); i < size; ++i) {
        const size_t number = numbers.data<int32_t>()[i];
        if (number >= strings.size()) return absl::InternalError("the op computed on strings");
        value.data<std::string>()[i] = *strings[number];
      }
    }
    return context.SetOutputs(std::move(values));
  }

 private:
  const std::unique_ptr<Executor> mover_;
};

KernelOr CreateMoving(const KernelConstruction& construction) {
  Node node = construction.node;
  if (node.output_types.empty() || node.output_types[0] != kString) {
    return CreateDefaultKernel(construction);
  }
  std::vector<DataType> input_types = construction.input_types;
  std::replace(input_types.begin(), input_types.end(), kString, kNumber);
  node.output_types.assign(node.output_types.size(), kNumber);
  for (auto& [key, attr] : node.attrs) {
    if (const DataType* type = attr.As<DataType>(); type && *type == kString) attr = {kNumber};
  }
  HLOX_ASSIGN_OR_RETURN(auto mover, Executor::Create(FunctionOfNode(std::move(node), input_types),
                                                     construction.runtime));
  return std::make_unique<MovingKernel>(std::move(mover));
}

// Equal, NotEqual, and Add, which concatenates.
absl::Status Pairwise(const Node& node, OpKernelContext& context) {
  const Tensor &a = context.input(0), &b = context.input(1);
  const bool differs = node.op == "NotEqual", adds = !differs && node.op != "Equal";
  const absl::StatusOr<Dims> dims = BroadcastDims(a.dims(), b.dims());
  if (!dims.ok()) {
    if (adds || node.AttrOr("incompatible_shape_error", true)) return dims.status();
    return context.SetOutputs({Tensor::FromBool(differs)});
  }
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(adds ? kString : DataType::kBool, *dims));
  const auto left = BroadcastSources(a.dims(), *dims), right = BroadcastSources(b.dims(), *dims);
  for (size_t i = 0; i < left.size(); ++i) {
    const std::string &x = a.data<std::string>()[left[i]], &y = b.data<std::string>()[right[i]];
    if (adds) {
      result.data<std::string>()[i] = x + y;
    } else {
      result.data<bool>()[i] = (x == y) != differs;
    }
  }
  return context.SetOutputs({std::move(result)});
}

KernelOr CreatePairwise(const KernelConstruction& construction) {
  if (construction.input_types.empty() || construction.input_types[0] != kString) {
    return CreateDefaultKernel(construction);
  }
  return SimpleKernel({{kString, kString}, 1}, Pairwise)(construction);
}

const bool registered = [] {
  for (const char* op : {"Equal", "NotEqual", "Add", "AddV2"}) RegisterKernel(op, {CreatePairwise});
  for (const char* op : {"BroadcastTo",
                         "ConcatV2",
                         "DynamicPartition",
                         "DynamicStitch",
                         "EnsureShape",
                         "Fill",
                         "Gather",
                         "GatherNd",
                         "GatherV2",
                         "OneHot",
                         "Pack",
                         "Pad",
                         "PadV2",
                         "ReverseV2",
                         "Roll",
                         "Select",
                         "SelectV2",
                         "Slice",
                         "SparseToDense",
                         "Split",
                         "SplitV",
                         "StridedSlice",
                         "TensorScatterUpdate",
                         "Tile",
                         "Transpose",
                         "Unpack"}) {
    RegisterKernel(op, {CreateMoving});
  }
  return true;
}();

}  // namespace
}  // namespace hlox
