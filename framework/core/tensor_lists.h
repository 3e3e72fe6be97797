// What the kernels of tensor lists share with those of TensorFlow 1's tensor arrays.

#ifndef HLOX_FRAMEWORK_CORE_TENSOR_LISTS_H_
#define HLOX_FRAMEWORK_CORE_TENSOR_LISTS_H_

#include "framework/core/tensor.h"

namespace hlox {

absl::StatusOr<TensorList> EmptyList(DataType type, StaticShape element_shape);
absl::Status CheckListLength(int64_t length);
// Records that the list is to hold `item`, and fails if that nests lists too deep.
absl::Status NoteDepth(TensorList& list, const Tensor& item);

// With `grows`, an index past the end makes the list longer.
absl::Status PutItem(TensorList& list, int64_t index, Tensor item, bool grows);

// In these, an element without a value reads as zeros, of a shape that `hint` may complete.
absl::StatusOr<Tensor> ItemAt(const TensorList& list, int64_t index, const StaticShape& hint);
absl::StatusOr<Tensor> StackItems(const TensorList& list, absl::Span<const int64_t> indices,
                                  const StaticShape& hint);
// The joined array, and the number of rows that each element gave.
absl::StatusOr<Tensors> ConcatenateItems(const TensorList& list, const StaticShape& hint);

// Copies of an array's rows, of which it must have `count`, and of runs of rows.
absl::StatusOr<Tensors> RowsOf(const Tensor& array, int64_t count);
absl::StatusOr<Tensors> RunsOf(const Tensor& array, const Dims& lengths);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_TENSOR_LISTS_H_
