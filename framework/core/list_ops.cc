// Tensor lists, in which loops collect their results.

#include <cstring>

#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr DataType kAny = Signature::kAny;
constexpr DataType kList = DataType::kVariant;
constexpr int64_t kLongestList = 1 << 25;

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
  if (ByteWidth(type) == 0) {
    return absl::UnimplementedError(absl::StrCat("lists can't hold the type ", DataTypeName(type)));
  }
  HLOX_ASSIGN_OR_RETURN(StaticShape shape, ToStaticShape(element_shape));
  return TensorList{type, std::move(shape), {}};
}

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

absl::Status Reserve(const Node& node, OpKernelContext& context) {
  HLOX_ASSIGN_OR_RETURN(const DataType type, node.Attr<DataType>("element_dtype"));
  HLOX_ASSIGN_OR_RETURN(TensorList list, EmptyList(type, context.input(0)));
  HLOX_ASSIGN_OR_RETURN(const int64_t length, ScalarInteger(context.input(1), "the length"));
  HLOX_RETURN_IF_ERROR(CheckLength(length));
  list.elements.resize(length);
  context.set_output(0, Tensor::FromList(std::move(list)));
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
  HLOX_RETURN_IF_ERROR(CheckLength(input.dims()[0]));
  if (input.dims()[0] == 0) list.element_shape.dims = dims;
  const int64_t stride = CountElements(dims) * ByteWidth(input.type());
  for (int64_t i = 0; i < input.dims()[0]; ++i) {
    HLOX_ASSIGN_OR_RETURN(Tensor row,
                          Tensor::FromBytes(input.type(), dims, input.data<char>() + i * stride));
    list.elements.push_back(std::move(row));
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

absl::Status GetItem(const Node&, OpKernelContext& context) {
  const TensorList& list = context.input(0).list();
  HLOX_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.input(1), "the index"));
  HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  Tensor item = list.elements[index];
  if (!item.has_value()) {
    HLOX_ASSIGN_OR_RETURN(Dims dims, ElementDims(list, context.input(2)));
    HLOX_ASSIGN_OR_RETURN(item, Tensor::Zeros(list.element_type, std::move(dims)));
  }
  context.set_output(0, std::move(item));
  return absl::OkStatus();
}

absl::Status SetItem(const Node& node, OpKernelContext& context) {
  Tensor result = context.TakeInput(0);
  if (!result.IsExclusive()) result = Tensor::FromList(result.list());
  TensorList& list = result.list();
  HLOX_ASSIGN_OR_RETURN(const int64_t index, ScalarInteger(context.input(1), "the index"));
  if (index >= static_cast<int64_t>(list.elements.size()) && index < kLongestList &&
      node.AttrOr("resize_if_index_out_of_bounds", false)) {
    list.elements.resize(index + 1);
  }
  HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  Tensor item = context.TakeInput(2);
  if (item.type() != list.element_type || !list.element_shape.Admits(item.dims())) {
    return InvalidArgument("a list of ", DataTypeName(list.element_type),
                           list.element_shape.ToString(), " can't hold ", item.ShapeString());
  }
  list.elements[index] = std::move(item);
  context.set_output(0, std::move(result));
  return absl::OkStatus();
}

absl::Status Stack(const Node& node, OpKernelContext& context) {
  const TensorList& list = context.input(0).list();
  const int64_t length = list.elements.size();
  if (const auto expected = node.AttrOr<int64_t>("num_elements", -1);
      expected >= 0 && expected != length) {
    return InvalidArgument("expected a list of ", expected, " elements, not ", length);
  }
  HLOX_ASSIGN_OR_RETURN(const Dims element_dims, ElementDims(list, context.input(1)));
  Dims dims = element_dims;
  dims.insert(dims.begin(), length);
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(list.element_type, std::move(dims)));
  const int64_t stride = length > 0 ? result.byte_size() / length : 0;
  for (int64_t i = 0; i < length; ++i) {
    const Tensor& element = list.elements[i];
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

const bool registered = [] {
  RegisterKernel("TensorListReserve", {SimpleKernel({{kAny, kAny}, 1}, Reserve)});
  RegisterKernel("TensorListFromTensor", {SimpleKernel({{kAny, kAny}, 1}, FromTensor)});
  RegisterKernel("TensorListLength", {SimpleKernel({{kList}, 1}, Length)});
  RegisterKernel("TensorListGetItem", {SimpleKernel({{kList, kAny, kAny}, 1}, GetItem)});
  RegisterKernel("TensorListSetItem", {SimpleKernel({{kList, kAny, kAny}, 1}, SetItem)});
  return RegisterKernel("TensorListStack", {SimpleKernel({{kList, kAny}, 1}, Stack)});
}();

}  // namespace
}  // namespace hlox
