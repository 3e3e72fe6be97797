// The types and shapes of tensors.

#ifndef HLOX_FRAMEWORK_CORE_TYPES_H_
#define HLOX_FRAMEWORK_CORE_TYPES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace hlox {

// Numbered as in GraphDef and framework/core/defs.py.
enum class DataType : int {
  kInvalid = 0,
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBfloat16 = 14,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,  // A handle to a variable.
  kVariant = 21,   // A tensor list.
  kUint32 = 22,
  kUint64 = 23,
};

const char* DataTypeName(DataType type);  // NumPy's, such as "float32".

// 0 for the types that aren't numbers or booleans.
int ByteWidth(DataType type);

using Dims = absl::InlinedVector<int64_t, 4>;

// Such as "[2,3]", with "?" for an unknown dimension.
std::string DimsToString(absl::Span<const int64_t> dims);

// -1 if a dimension is negative, or the product of those that aren't 0 is too large for any memory.
int64_t CountElements(absl::Span<const int64_t> dims);

// What is known of a shape before a run.
struct StaticShape {
  std::optional<Dims> dims;  // Nothing for an unknown rank, and -1 for an unknown dimension.

  bool IsFullyKnown() const;
  bool Admits(absl::Span<const int64_t> actual) const;
  std::string ToString() const;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_TYPES_H_
