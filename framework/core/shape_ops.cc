// Ops that read or change only a shape, and never touch the elements.

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;

absl::Status SetIntegers(const Node& node, OpKernelContext& context, int output, Dims dims,
                         absl::Span<const int64_t> values) {
  HLOX_ASSIGN_OR_RETURN(Tensor tensor,
                        IntegerTensor(node.output_types[output], std::move(dims), values));
  context.set_output(output, std::move(tensor));
  return absl::OkStatus();
}

absl::Status Shapes(const Node& node, OpKernelContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    const Tensor& input = context.input(i);
    HLOX_RETURN_IF_ERROR(SetIntegers(node, context, i, {input.rank()}, input.dims()));
  }
  return absl::OkStatus();
}

KernelOr CreateShapeN(const KernelConstruction& construction) {
  HLOX_RETURN_IF_ERROR(construction.CheckArity(-1, construction.input_types.size()));
  return MakeSimpleKernel(construction.node, Shapes);
}

absl::Status Size(const Node& node, OpKernelContext& context) {
  return SetIntegers(node, context, 0, {}, {context.input(0).size()});
}

absl::Status Rank(const Node& node, OpKernelContext& context) {
  return SetIntegers(node, context, 0, {}, {context.input(0).rank()});
}

absl::Status SetReshaped(OpKernelContext& context, Dims dims) {
  const DataType type = context.input(0).type();
  if (type == DataType::kResource || type == DataType::kVariant) {
    return InvalidArgument("a ", DataTypeName(type), " can't be reshaped");
  }
  context.set_output(0, context.TakeInput(0).Reshaped(std::move(dims)));
  return absl::OkStatus();
}

absl::Status Reshape(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  if (context.input(1).rank() > 1) {
    return InvalidArgument("the shape must be a vector, not ", context.input(1).ShapeString());
  }
  HLOX_ASSIGN_OR_RETURN(const Dims asked, context.input(1).ToIntegers());
  Dims dims = asked;
  if (const auto unknown = std::find(dims.begin(), dims.end(), -1); unknown != dims.end()) {
    *unknown = 1;
    // Where both shapes have a zero, it is the other dimensions that must agree.
    const bool empty = CountElements(dims) == 0;
    const auto product = [&](Dims factors) {
      if (empty) std::replace(factors.begin(), factors.end(), 0, 1);
      return CountElements(factors);
    };
    if (const int64_t known = product(dims); known > 0) *unknown = product(input.dims()) / known;
  }
  if (CountElements(dims) != input.size()) {
    return InvalidArgument("can't reshape ", input.ShapeString(), " to ", DimsToString(asked));
  }
  return SetReshaped(context, std::move(dims));
}

absl::Status Squeeze(const Node& node, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  const AttrList* axes = node.FindAttr<AttrList>("squeeze_dims");
  const bool all = axes == nullptr || axes->empty();
  Dims chosen(input.rank(), all);
  for (size_t i = 0; !all && i < axes->size(); ++i) {
    const int64_t* axis = (*axes)[i].As<int64_t>();
    if (axis == nullptr) return node.BadAttr("squeeze_dims");
    const int64_t index = *axis < 0 ? *axis + input.rank() : *axis;
    if (index < 0 || index >= input.rank() || input.dims()[index] != 1) {
      return InvalidArgument("can't squeeze axis ", *axis, " of ", input.ShapeString());
    }
    chosen[index] = true;
  }
  Dims dims;
  for (int i = 0; i < input.rank(); ++i) {
    if (!chosen[i] || input.dims()[i] != 1) dims.push_back(input.dims()[i]);
  }
  return SetReshaped(context, std::move(dims));
}

absl::Status ExpandDims(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(const int64_t axis, ScalarInteger(context.input(1), "the axis"));
  if (axis < -input.rank() - 1 || axis > input.rank()) {
    return InvalidArgument("can't insert axis ", axis, " into ", input.ShapeString());
  }
  Dims dims = input.dims();
  dims.insert(dims.begin() + (axis < 0 ? axis + input.rank() + 1 : axis), 1);
  return SetReshaped(context, std::move(dims));
}

const bool registered = [] {
  RegisterKernel("Shape", {SimpleKernel({{kAny}, 1}, Shapes)});
  RegisterKernel("ShapeN", {CreateShapeN});
  RegisterKernel("Size", {SimpleKernel({{kAny}, 1}, Size)});
  RegisterKernel("Rank", {SimpleKernel({{kAny}, 1}, Rank)});
  RegisterKernel("Reshape", {SimpleKernel({{kAny, kAny}, 1}, Reshape)});
  RegisterKernel("Squeeze", {SimpleKernel({{kAny}, 1}, Squeeze)});
  return RegisterKernel("ExpandDims", {SimpleKernel({{kAny, kAny}, 1}, ExpandDims)});
}();

}  // namespace
}  // namespace hlox
