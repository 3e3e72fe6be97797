// Rows of unequal lengths, as the three arrays of a sparse matrix.

#ifndef HLOX_FRAMEWORK_CORE_SPARSE_ROWS_H_
#define HLOX_FRAMEWORK_CORE_SPARSE_ROWS_H_

#include <algorithm>
#include <vector>

#include "framework/core/simple_kernel.h"

namespace hlox {

// Sets the outputs to the indices, the values and the shape.
inline absl::Status SetSparseRows(OpKernelContext& context, const std::vector<int64_t>& lengths,
                                  Tensor values) {
  HLOX_ASSIGN_OR_RETURN(Tensor indices, Tensor::Allocate(DataType::kInt64, {values.size(), 2}));
  const int64_t rows = lengths.size();
  int64_t* next = indices.data<int64_t>();
  int64_t widest = 0;
  for (int64_t row = 0; row < rows; ++row) {
    widest = std::max(widest, lengths[row]);
    for (int64_t column = 0; column < lengths[row]; ++column) *next++ = row, *next++ = column;
  }
  HLOX_ASSIGN_OR_RETURN(Tensor shape, IntegerTensor(DataType::kInt64, {2}, {rows, widest}));
  return context.SetOutputs({std::move(indices), std::move(values), std::move(shape)});
}

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_SPARSE_ROWS_H_
