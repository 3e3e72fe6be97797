// Tensor lists, in which loops collect their results, and optional values.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kList = DataType::kVariant;
constexpr int64_t kLongestList = 1 << 25;
constexpr int kDeepestList = 64;  // Freeing a list recurses.

// A scalar stands for an unknown rank.
absl::StatusOr<StaticShape> ToStaticShape(const Tensor& tensor) {
  HLOX_ASSIGN_OR_RETURN(Dims dims, tensor.ToIntegers());
  return tensor.rank() == 0 ? StaticShape{} : StaticShape{std::move(dims)};
}

absl::Status CheckLength(int64_t length) {
  if (length >= 0 && length <= kLongestList) return absl::OkStatus();
  return InvalidArgument("a list can't have ", length, " elements");
}

absl::Status CheckIndex(const TensorList& list, int64_t index) {
  if (static_cast<uint64_t>(index) < list.elements.size()) return absl::OkStatus();
  return InvalidArgument("index ", index, " is outside a list of ", list.elements.size());
}

absl::StatusOr<TensorList> EmptyList(DataType type, const Tensor& element_shape) {
  if (ByteWidth(type) == 0 && type != kList) {
    return absl::UnimplementedError(absl::StrCat("lists can't hold the type ", DataTypeName(type)));
  }
  HLOX_ASSIGN_OR_RETURN(StaticShape shape, ToStaticShape(element_shape));
  return TensorList{type, std::move(shape), {}};
}

absl::Status NoteDepth(TensorList& list, const Tensor& item) {
  if (item.type() == kList) list.depth = std::max(list.depth, item.list().depth + 1);
  if (list.depth <= kDeepestList) return absl::OkStatus();
  return InvalidArgument("lists can't be nested over ", kDeepestList, " deep");
}

// With `grows`, an index past the end makes the list longer.
absl::Status Put(TensorList& list, int64_t index, Tensor item, bool grows) {
  if (grows && index >= static_cast<int64_t>(list.elements.size()) && index < kLongestList) {
    list.elements.resize(index + 1);
  }
  HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  if (item.type() != list.element_type || !list.element_shape.Admits(item.dims())) {
    return InvalidArgument("a list of ", DataTypeName(list.element_type),
                           list.element_shape.ToString(), " can't hold ", item.ShapeString());
  }
  HLOX_RETURN_IF_ERROR(NoteDepth(list, item));
  list.elements[index] = std::move(item);
  return absl::OkStatus();
}

// Passes the first input on as the first output, which the kernel may then change.
TensorList& Editable(OpKernelContext& context) {
  Tensor handle = context.TakeInput(0);
  const bool in_place = handle.IsExclusive() || handle.list().is_mutable;
  context.set_output(0, in_place ? std::move(handle) : Tensor::FromList(handle.list()));
  return context.output(0).list();
}

// A copy of some rows of an array that has them, under `dims`.
absl::StatusOr<Tensor> CopyRows(const Tensor& array, int64_t first, Dims dims) {
  if (ByteWidth(array.type()) == 0) return InvalidArgument("can't cut ", array.ShapeString());
  const int64_t stride = array.byte_size() / std::max<int64_t>(array.dims()[0], 1);
  return Tensor::FromBytes(array.type(), std::move(dims), array.data<char>() + first * stride);
}

Dims RowDims(const Tensor& array) { return Dims(array.dims().begin() + 1, array.dims().end()); }

// The shape of the elements, from an element that is set, or else from the list and `hint`.
absl::StatusOr<Dims> ElementDims(const TensorList& list, const Tensor& hint) {
  HLOX_ASSIGN_OR_RETURN(StaticShape shape, ToStaticShape(hint));
  if (list.element_shape.IsFullyKnown()) return *list.element_shape.dims;
  for (const Tensor& element : list.elements) {
    if (element.has_value()) return element.dims();
  }
  const std::optional<Dims>& declared = list.element_shape.dims;
  for (size_t i = 0; shape.dims && declared && i < shape.dims->size(); ++i) {
    if (i < declared->size() && (*declared)[i] >= 0) (*shape.dims)[i] = (*declared)[i];
  }
  if (shape.IsFullyKnown()) return *shape.dims;
  return InvalidArgument("no element is set, and their shape ", list.element_shape.ToString(),
                         " is not fully known");
}

absl::StatusOr<Tensor> ItemAt(const TensorList& list, int64_t index, const Tensor& shape_hint) {
  HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  if (list.elements[index].has_value()) return list.elements[index];
  HLOX_ASSIGN_OR_RETURN(Dims dims, ElementDims(list, shape_hint));
  return Tensor::Zeros(list.element_type, std::move(dims));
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
  HLOX_RETURN_IF_ERROR(CheckLength(length));
  context.output(0).list().elements.resize(length);
  return absl::OkStatus();
}

absl::Status FromTensor(const Node&, OpKernelContext& context) {
  const Tensor& input = context.input(0);
  HLOX_ASSIGN_OR_RETURN(TensorList list, EmptyList(input.type(), context.input(1)));
  if (input.rank() == 0) return InvalidArgument("can't make a list of a scalar");
  const Dims dims = RowDims(input);
  if (!list.element_shape.Admits(dims)) {
    return InvalidArgument("the rows of ", input.ShapeString(), " are not of the shape ",
                           list.element_shape.ToString());
  }
  HLOX_RETURN_IF_ERROR(CheckLength(input.dims()[0]));
  if (input.dims()[0] == 0) list.element_shape.dims = dims;
  for (int64_t i = 0; i < input.dims()[0]; ++i) {
    HLOX_ASSIGN_OR_RETURN(list.elements.emplace_back(), CopyRows(input, i, dims));
  }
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
  const absl::Status mismatch =
      InvalidArgument("can't cut ", input.ShapeString(), " into ", DimsToString(lengths));
  if (input.rank() == 0) return mismatch;
  Dims dims = input.dims();
  int64_t first = 0;
  for (int64_t length : lengths) {
    if (length < 0 || length > input.dims()[0] - first) return mismatch;
    dims[0] = length;
    HLOX_ASSIGN_OR_RETURN(Tensor part, CopyRows(input, first, dims));
    HLOX_RETURN_IF_ERROR(Put(list, list.elements.size(), std::move(part), /*grows=*/true));
    first += length;
  }
  if (first != input.dims()[0]) return mismatch;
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
  return Put(Editable(context), index, std::move(item), grows);
}

absl::Status PushBack(const Node&, OpKernelContext& context) {
  Tensor item = context.TakeInput(1);
  TensorList& list = Editable(context);
  if (list.max_length != -1 && static_cast<int64_t>(list.elements.size()) >= list.max_length) {
    return InvalidArgument("the list is full: max_num_elements is ", list.max_length);
  }
  return Put(list, list.elements.size(), std::move(item), /*grows=*/true);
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
  const Tensor rows = context.input(1);
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(2).ToIntegers());
  if (rows.rank() == 0 || rows.dims()[0] != context.input(2).size()) {
    return InvalidArgument(rows.ShapeString(), " must have ", indices.size(), " rows");
  }
  const bool grows = node.AttrOr("resize_if_index_out_of_bounds", true);
  TensorList& list = Editable(context);
  for (size_t i = 0; i < indices.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(Tensor row, CopyRows(rows, i, RowDims(rows)));
    HLOX_RETURN_IF_ERROR(Put(list, indices[i], std::move(row), grows));
  }
  return absl::OkStatus();
}

// An element without a value gives zeros.
absl::Status SetStacked(OpKernelContext& context, const Tensors& elements, const Tensor& hint) {
  const TensorList& list = context.input(0).list();
  HLOX_ASSIGN_OR_RETURN(Dims element_dims, ElementDims(list, hint));
  if (!elements.empty() && elements[0].has_value()) element_dims = elements[0].dims();
  const int64_t length = elements.size();
  Dims dims = element_dims;
  dims.insert(dims.begin(), length);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(list.element_type, std::move(dims)));
  const int64_t stride = length > 0 ? result.byte_size() / length : 0;
  for (int64_t i = 0; i < length; ++i) {
    const Tensor& element = elements[i];
    if (!element.has_value()) {
      std::memset(result.data<char>() + i * stride, 0, stride);
    } else if (element.dims() == element_dims) {
      std::memcpy(result.data<char>() + i * stride, element.data(), stride);
    } else {
      return InvalidArgument("can't stack elements of the shapes ", DimsToString(element_dims),
                             " and ", DimsToString(element.dims()));
    }
  }
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

absl::Status Stack(const Node& node, OpKernelContext& context) {
  const Tensors& elements = context.input(0).list().elements;
  if (const auto expected = node.AttrOr<int64_t>("num_elements", -1);
      expected >= 0 && expected != static_cast<int64_t>(elements.size())) {
    return InvalidArgument("expected a list of ", expected, " elements, not ", elements.size());
  }
  return SetStacked(context, elements, context.input(1));
}

absl::Status Gather(const Node&, OpKernelContext& context) {
  const TensorList& list = context.input(0).list();
  HLOX_ASSIGN_OR_RETURN(const Dims indices, context.input(1).ToIntegers());
  Tensors chosen;
  for (int64_t index : indices) {
    HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
    chosen.push_back(list.elements[index]);
  }
  return SetStacked(context, chosen, context.input(2));
}

absl::Status Concatenate(const Node&, OpKernelContext& context) {
  const TensorList& list = context.input(0).list();
  Tensors parts;
  Dims lengths, dims;
  for (size_t i = 0; i < list.elements.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(const Tensor part, ItemAt(list, i, context.input(1)));
    if (part.rank() == 0 || (i > 0 && RowDims(part) != RowDims(parts[0]))) {
      return InvalidArgument("element ", i, ", ", part.ShapeString(), ", can't be concatenated");
    }
    lengths.push_back(part.dims()[0]);
    parts.push_back(part);
  }
  dims = parts.empty() ? list.element_shape.dims.value_or(Dims{}) : parts[0].dims();
  if (dims.empty()) return InvalidArgument("the list is empty, and its shape has no rows");
  dims[0] = std::accumulate(lengths.begin(), lengths.end(), uint64_t{0});
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(list.element_type, std::move(dims)));
  char* next = result.data<char>();
  for (const Tensor& part : parts) next = std::copy_n(part.data<char>(), part.byte_size(), next);
  const int64_t count = lengths.size();
  HLOX_ASSIGN_OR_RETURN(Tensor sizes, IntegerTensor(DataType::kInt64, {count}, lengths));
  return context.SetOutputs({result, sizes});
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
