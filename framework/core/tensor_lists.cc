#include "framework/core/tensor_lists.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "framework/core/elements.h"
#include "framework/core/simple_kernel.h"

namespace hlox {
namespace {

constexpr int64_t kLongestList = 1 << 25;
constexpr int kDeepestList = 64;  // Freeing a list recurses.

absl::Status CheckIndex(const TensorList& list, int64_t index) {
  if (static_cast<uint64_t>(index) < list.elements.size()) return absl::OkStatus();
  return InvalidArgument("index ", index, " is outside a list of ", list.elements.size());
}

Dims RowDims(const Tensor& array) { return Dims(array.dims().begin() + 1, array.dims().end()); }

// A copy of some rows of an array that has them, under `dims`.
absl::StatusOr<Tensor> CopyRows(const Tensor& array, int64_t first, Dims dims) {
  HLOX_ASSIGN_OR_RETURN(Tensor rows, Tensor::Allocate(array.type(), std::move(dims)));
  CopyElements(array, first * CountElements(RowDims(array)), rows, 0, rows.size());
  return rows;
}

// The shape of the elements, from an element that is set, or else from the list and `shape`.
absl::StatusOr<Dims> ElementDims(const TensorList& list, StaticShape shape) {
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

}  // namespace

absl::StatusOr<TensorList> EmptyList(DataType type, StaticShape element_shape) {
  if (!IsArrayType(type) && type != DataType::kVariant) {
    return absl::UnimplementedError(absl::StrCat("lists can't hold the type ", DataTypeName(type)));
  }
  return TensorList{type, std::move(element_shape), {}};
}

absl::Status CheckListLength(int64_t length) {
  if (length >= 0 && length <= kLongestList) return absl::OkStatus();
  return InvalidArgument("a list can't have ", length, " elements");
}

absl::Status NoteDepth(TensorList& list, const Tensor& item) {
  if (item.type() == DataType::kVariant) list.depth = std::max(list.depth, item.list().depth + 1);
  if (list.depth <= kDeepestList) return absl::OkStatus();
  return InvalidArgument("lists can't be nested over ", kDeepestList, " deep");
}

absl::Status PutItem(TensorList& list, int64_t index, Tensor item, bool grows) {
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

absl::StatusOr<Tensor> ItemAt(const TensorList& list, int64_t index, const StaticShape& hint) {
  HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  if (list.elements[index].has_value()) return list.elements[index];
  HLOX_ASSIGN_OR_RETURN(Dims dims, ElementDims(list, hint));
  return Tensor::Zeros(list.element_type, std::move(dims));
}

absl::StatusOr<Tensor> StackItems(const TensorList& list, absl::Span<const int64_t> indices,
                                  const StaticShape& hint) {
  for (int64_t index : indices) HLOX_RETURN_IF_ERROR(CheckIndex(list, index));
  HLOX_ASSIGN_OR_RETURN(Dims element_dims, ElementDims(list, hint));
  if (!indices.empty() && list.elements[indices[0]].has_value()) {
    element_dims = list.elements[indices[0]].dims();
  }
  Dims dims = element_dims;
  dims.insert(dims.begin(), indices.size());
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(list.element_type, std::move(dims)));
  const int64_t size = CountElements(element_dims), bytes = size * ByteWidth(list.element_type);
  for (size_t i = 0; i < indices.size(); ++i) {
    const Tensor& element = list.elements[indices[i]];
    if (!element.has_value()) {
      std::memset(result.data<char>() + i * bytes, 0, bytes);
    } else if (element.dims() == element_dims) {
      CopyElements(element, 0, result, i * size, size);
    } else {
      return InvalidArgument("can't stack elements of the shapes ", DimsToString(element_dims),
                             " and ", DimsToString(element.dims()));
    }
  }
  return result;
}

absl::StatusOr<Tensors> ConcatenateItems(const TensorList& list, const StaticShape& hint) {
  Tensors parts;
  Dims lengths;
  for (size_t i = 0; i < list.elements.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(const Tensor part, ItemAt(list, i, hint));
    if (part.rank() == 0 || (i > 0 && RowDims(part) != RowDims(parts[0]))) {
      return InvalidArgument("element ", i, ", ", part.ShapeString(), ", can't be concatenated");
    }
    lengths.push_back(part.dims()[0]);
    parts.push_back(part);
  }
  const StaticShape& known = list.element_shape.dims ? list.element_shape : hint;
  Dims dims = parts.empty() ? known.dims.value_or(Dims{}) : parts[0].dims();
  if (dims.empty()) return InvalidArgument("the list is empty, and its shape has no rows");
  dims[0] = std::accumulate(lengths.begin(), lengths.end(), uint64_t{0});
  HLOX_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(list.element_type, std::move(dims)));
  int64_t next = 0;
  for (const Tensor& part : parts) {
    CopyElements(part, 0, result, next, part.size());
    next += part.size();
  }
  const int64_t count = lengths.size();
  HLOX_ASSIGN_OR_RETURN(Tensor sizes, IntegerTensor(DataType::kInt64, {count}, lengths));
  return Tensors{std::move(result), std::move(sizes)};
}

absl::StatusOr<Tensors> RowsOf(const Tensor& array, int64_t count) {
  if (array.rank() == 0 || array.dims()[0] != count) {
    return InvalidArgument(array.ShapeString(), " must have ", count, " rows");
  }
  HLOX_RETURN_IF_ERROR(CheckListLength(count));
  Tensors rows(count);
  for (int64_t i = 0; i < count; ++i) {
    HLOX_ASSIGN_OR_RETURN(rows[i], CopyRows(array, i, RowDims(array)));
  }
  return rows;
}

absl::StatusOr<Tensors> RunsOf(const Tensor& array, const Dims& lengths) {
  const absl::Status mismatch =
      InvalidArgument("can't cut ", array.ShapeString(), " into ", DimsToString(lengths));
  if (array.rank() == 0) return mismatch;
  Tensors runs;
  Dims dims = array.dims();
  int64_t first = 0;
  for (int64_t length : lengths) {
    if (length < 0 || length > array.dims()[0] - first) return mismatch;
    dims[0] = length;
    HLOX_ASSIGN_OR_RETURN(runs.emplace_back(), CopyRows(array, first, dims));
    first += length;
  }
  if (first != array.dims()[0]) return mismatch;
  return runs;
}

}  // namespace hlox
