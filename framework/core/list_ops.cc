// Tensor lists, in which loops collect their results, and optional values.

#include <numeric>

#include "framework/core/simple_kernel.h"
#include "framework/core/tensor_lists.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kList = DataType::kVariant;

// A scalar stands for an unknown rank.
absl::StatusOr<StaticShape> ToStaticShape(const Tensor& tensor) {
  HLOX_ASSIGN_OR_RETURN(Dims dims, tensor.ToIntegers());
  return tensor.rank() == 0 ? StaticShape{} : StaticShape{std::move(dims)};
}

absl::StatusOr<TensorList> EmptyList(DataType type, const Tensor& element_shape) {
  HLOX_ASSIGN_OR_RETURN(StaticShape shape, ToStaticShape(element_shape));
  return hlox::EmptyList(type, std::move(shape));
}

// Passes the first input on as the first output, which the kernel may then change.
TensorList& Editable(OpKernelContext& context) {
  Tensor handle = context.TakeInput(0);
  const bool in_place = handle.IsExclusive() || handle.list().is_mutable;
  context.set_output(0, in_place ? std::move(handle) : Tensor::FromList(handle.list()));
  return context.output(0).list();
}

absl::StatusOr<Tensor> ItemAt(const TensorList& list, int64_t index, const Tensor& shape_hint) {
  HLOX_ASSIGN_OR_RETURN(const StaticShape hint, ToStaticShape(shape_hint));
  return hlox::ItemAt(list, index, hint);
}

absl::Status SetEmpty(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const DataType type, node.Attr<DataType>("element_dtype"));
  HLOX_ASSIGN_OR_RETURN(TensorList list, EmptyList(type, context.input(0)));
  context.set_output(0, Tensor::FromList(std::move(list)));
  return absl::OkStatus();
}

absl::Status Empty(const Node& node, OpKernelContext& context) {
  HLOX_RETURN_IF_ERROR(SetEmpty(node, context));
  HLOX_ASSIGN_OR_RETURN(context.output(0).list().max_length,
                        ScalarInteger(context.input(1), "max_num_elements"));
  return absl::OkStatus();
}

absl::Status Reserve(const Node& node, OpKernelContext& context) {
  HLOX_RETURN_IF_ERROR(SetEmpty(node, context));
  context.output(0).list().is_mutable = node.AttrOr("_mutable", false);
  HLOX_ASSIGN_OR_RETURN(const int64_t length, ScalarInteger(context.input(1), "the length"));
  HLOX_RETURN_IF_ERROR(CheckListLength(length));
  context.output(0).list().elements.resize(length);
  return absl::OkStatus();
}

absl::Status FromTensor(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(TensorList list, EmptyList(input.type(), context.input(1)));
  if (input.rank() == 0) return InvalidArgument("can't make a list of a scalar");
  const Dims dims(input.dims().begin() + 1, input.dims().end());
  if (!list.element_shape.Admits(dims)) {
    return InvalidArgument("the rows of ", input.ShapeString(), " are not of the shape ",
                           list.element_shape.ToString());
  }
  if (input.dims()[0] == 0) list.element_shape.dims = dims;
  HLOX_ASSIGN_OR_RETURN(list.elements, RowsOf(input, input.dims()[0]));
  context.set_output(0, Tensor::FromList(std::move(list)));
  return absl::OkStatus();
}

absl::Status Length(const Node&, OpKernelContext& context) {
  const int64_t length = context.input(0).list().elements.size();
  HLOX_ASSIGN_OR_RETURN(Tensor result, IntegerTensor(DataType::kInt32, {}, {length}));
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

absl::Status Split(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(TensorList list, EmptyList(input.type(), context.input(1)));
  HLOX_ASSIGN_OR_RETURN(const Dims lengths, context.input(2).ToIntegers());
  HLOX_ASSIGN_OR_RETURN(const Tensors parts, RunsOf(input, lengths));
  for (const Tensor& part : parts) {
    HLOX_RETURN_IF_ERROR(PutItem(list, list.elements.size(), part, /*grows=*/true));
  }
  context.set_output(0, Tensor::FromList(std::move(list)));
  return absl::OkStatus();
}

absl::Status ElementShape(const Node& node, OpKernelContext& context) {
  const std::optional<Dims>& dims = context.input(0).list().element_shape.dims;
  const Dims rank = dims ? Dims{static_cast<int64_t>(dims->size())} : Dims{};
  HLOX_ASSIGN_OR_RETURN(Tensor shape,
                        IntegerTensor(node.output_types[0], rank, dims.value_or(Dims{-1})));
  context.set_output(0, std::move(shape));
  return absl::OkStatus();
}

absl::Status GetItem(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.input(1), "the index"));
  HLOX_ASSIGN_OR_RETURN(Tensor item, ItemAt(context.input(0).list(), index, context.input(2)));
  context.set_output(0, std::move(item));
  return absl::OkStatus();
}

absl::Status SetItem(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.input(1), "the index"));
  Tensor item = context.TakeInput(2);
  const bool grows = node.AttrOr("resize_if_index_out_of_bounds", false);
  return PutItem(Editable(context), index, std::move(item), grows);
}

absl::Status PushBack(const Node&, OpKernelContext& context) {
  Tensor item = context.TakeInput(1);
  TensorList& list = Editable(context);
  if (list.max_length != -1 && static_cast<int64_t>(list.elements.size()) >= list.max_length) {
    return InvalidArgument("the list is full: max_num_elements is ", list.max_length);
  }
  return PutItem(list, list.elements.size(), std::move(item), /*grows=*/true);
}

absl::Status PopBack(const Node&, OpKernelContext& context) {
  TensorList& list = Editable(context);
  if (list.elements.empty()) return InvalidArgument("the list is empty");
  HLOX_ASSIGN_OR_RETURN(Tensor item, ItemAt(list, list.elements.size() - 1, context.input(1)));
  list.elements.pop_back();
  context.set_output(1, std::move(item));
  return absl::OkStatus();
}

absl::Status Scatter(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(2).ToIntegers());
  HLOX_ASSIGN_OR_RETURN(const Tensors rows, RowsOf(context.input(1), indices.size()));
  const bool grows = node.AttrOr("resize_if_index_out_of_bounds", true);
  TensorList& list = Editable(context);
  for (size_t i = 0; i < indices.size(); ++i) {
    HLOX_RETURN_IF_ERROR(PutItem(list, indices[i], rows[i], grows));
  }
  return absl::OkStatus();
}

// The last input is a hint of the elements' shape.
absl::Status SetStacked(OpKernelContext& context, const Dims& indices) {
  HLOX_ASSIGN_OR_RETURN(const StaticShape hint,
                        ToStaticShape(context.input(context.num_inputs() - 1)));
  HLOX_ASSIGN_OR_RETURN(Tensor result, StackItems(context.input(0).list(), indices, hint));
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

absl::Status Stack(const Node& node, OpKernelContext& context) {
  Dims indices(context.input(0).list().elements.size());
  if (const auto expected = node.AttrOr<int64_t>("num_elements", -1);
      expected >= 0 && expected != static_cast<int64_t>(indices.size())) {
    return InvalidArgument("expected a list of ", expected, " elements, not ", indices.size());
  }
  std::iota(indices.begin(), indices.end(), 0);
  return SetStacked(context, indices);
}

absl::Status Gather(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(1).ToIntegers());
  return SetStacked(context, indices);
}

absl::Status Concatenate(const Node&, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const StaticShape hint, ToStaticShape(context.input(1)));
  HLOX_ASSIGN_OR_RETURN(Tensors outputs, ConcatenateItems(context.input(0).list(), hint));
  return context.SetOutputs(std::move(outputs));
}

absl::Status Wrap(const Node&, OpKernelContext& context) {
  TensorList optional{DataType::kInvalid, {}, context.TakeInputs()};
  for (const Tensor& part : optional.elements) HLOX_RETURN_IF_ERROR(NoteDepth(optional, part));
  context.set_output(0, Tensor::FromList(std::move(optional)));
  return absl::OkStatus();
}

KernelOr CreateWrap(const KernelConstruction& construction) {
  HLOX_RETURN_IF_ERROR(construction.CheckArity(-1, 1));
  return MakeSimpleKernel(construction.node, Wrap);
}

absl::Status Unwrap(const Node&, OpKernelContext& context) {
  const Tensors& components = context.input(0).list().elements;
  if (components.empty()) return InvalidArgument("the optional has no value");
  return context.SetOutputs(components);
}

KernelOr CreateUnwrap(const KernelConstruction& construction) {
  const int outputs = construction.node.output_types.size();
  return SimpleKernel({{kList}, outputs}, Unwrap)(construction);
}

const bool registered = [] {
  RegisterKernel("OptionalNone", {CreateWrap});
  RegisterKernel("OptionalFromValue", {CreateWrap});
  RegisterKernel("OptionalGetValue", {CreateUnwrap});
  RegisterKernel("EmptyTensorList", {SimpleKernel({{kAny, kAny}, 1}, Empty)});
  RegisterKernel("TensorListSplit", {SimpleKernel({{kAny, kAny, kAny}, 1}, Split)});
  RegisterKernel("TensorListElementShape", {SimpleKernel({{kList}, 1}, ElementShape)});
  RegisterKernel("TensorListPushBack", {SimpleKernel({{kList, kAny}, 1}, PushBack)});
  RegisterKernel("TensorListPopBack", {SimpleKernel({{kList, kAny}, 2}, PopBack)});
  RegisterKernel("TensorListScatterIntoExistingList",
                 {SimpleKernel({{kList, kAny, kAny}, 1}, Scatter)});
  RegisterKernel("TensorListGather", {SimpleKernel({{kList, kAny, kAny}, 1}, Gather)});
  RegisterKernel("TensorListConcatV2", {SimpleKernel({{kList, kAny, kAny}, 2}, Concatenate)});
  RegisterKernel("TensorListReserve", {SimpleKernel({{kAny, kAny}, 1}, Reserve)});
  RegisterKernel("TensorListFromTensor", {SimpleKernel({{kAny, kAny}, 1}, FromTensor)});
  RegisterKernel("TensorListLength", {SimpleKernel({{kList}, 1}, Length)});
  RegisterKernel("TensorListGetItem", {SimpleKernel({{kList, kAny, kAny}, 1}, GetItem)});
  RegisterKernel("TensorListSetItem", {SimpleKernel({{kList, kAny, kAny}, 1}, SetItem)});
  return RegisterKernel("TensorListStack", {SimpleKernel({{kList, kAny}, 1}, Stack)});
}();

}  // namespace
}  // namespace hlox
