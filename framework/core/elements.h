// The elements of arrays of any type, strings included, for the kernels that only move them.

#ifndef HLOX_FRAMEWORK_CORE_ELEMENTS_H_
#define HLOX_FRAMEWORK_CORE_ELEMENTS_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "framework/core/tensor.h"

namespace hlox {

inline bool IsArrayType(DataType type) { return ByteWidth(type) > 0 || type == DataType::kString; }

// A string itself, or a number's bytes.
absl::string_view ElementBytes(const Tensor& array, int64_t index);
void SetElementBytes(const Tensor& array, int64_t index, absl::string_view bytes);

// The arrays have one type.
void CopyElements(const Tensor& from, int64_t first, const Tensor& to, int64_t start,
                  int64_t count);

// For an array of real numbers or booleans. An unsigned integer may wrap around.
double RealAt(const Tensor& array, int64_t index);
int64_t IntegerAt(const Tensor& array, int64_t index);
bool IsFloat(DataType type);

// Reads text as an element of the array's type.
absl::Status ParseElement(absl::string_view text, const Tensor& array, int64_t index);

absl::StatusOr<Tensor> StringTensor(Dims dims, std::vector<std::string> strings);

// The shape that both broadcast to, by NumPy's rules.
absl::StatusOr<Dims> BroadcastDims(const Dims& a, const Dims& b);
// For each element of an array of `to`, the one that it repeats. `from` broadcasts to `to`.
std::vector<int64_t> BroadcastSources(const Dims& from, const Dims& to);

// A vector of integers that starts at 0, never falls, and ends at `count`.
absl::StatusOr<Dims> RowSplits(const Tensor& splits, int64_t count);
// The row of each value.
std::vector<int64_t> RowIds(const Dims& splits);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_ELEMENTS_H_
