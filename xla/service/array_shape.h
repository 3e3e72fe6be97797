// The shape of one buffer. Tuples never reach the runtime: it sees their leaves.

#ifndef HLOX_XLA_SERVICE_ARRAY_SHAPE_H_
#define HLOX_XLA_SERVICE_ARRAY_SHAPE_H_

#include <cstdint>
#include <string>

#include "absl/container/inlined_vector.h"

namespace xla {

// Numbered as in the protos.
enum PrimitiveType : int {
  PRIMITIVE_TYPE_INVALID = 0,
  PRED = 1,
  S8 = 2,
  S16 = 3,
  S32 = 4,
  S64 = 5,
  U8 = 6,
  U16 = 7,
  U32 = 8,
  U64 = 9,
  F16 = 10,
  F32 = 11,
  F64 = 12,
  C64 = 15,
  BF16 = 16,
  TOKEN = 17,
  C128 = 18,
  F8E5M2 = 19,
  F8E4M3FN = 20,
  S4 = 21,
  U4 = 22,
  F8E4M3B11FNUZ = 23,
  F8E5M2FNUZ = 24,
  F8E4M3FNUZ = 25,
  S2 = 26,
  U2 = 27,
  F8E4M3 = 28,
  F8E3M4 = 29,
  S1 = 30,
  U1 = 31,
  F4E2M1FN = 32,
  F8E8M0FNU = 33,
  F6E3M2FN = 35,
  F6E2M3FN = 36,
  F8E5M3FNU = 37,
};

const char* PrimitiveTypeName(PrimitiveType type);

// Types narrower than a byte take a whole one. A token takes none.
int ByteWidth(PrimitiveType type);

using Dimensions = absl::InlinedVector<int64_t, 4>;

struct ArrayShape {
  PrimitiveType type = PRIMITIVE_TYPE_INVALID;
  Dimensions dimensions;
  Dimensions minor_to_major;  // Empty for row-major, which is never spelt out.

  // INT64_MAX if the true size is larger, so that allocating it fails.
  int64_t ByteSize() const;
  Dimensions ByteStrides() const;
  std::string ToString() const;  // Such as "f32[2,3]", or "f32[2,3]{0,1}".

  bool EqualsIgnoringLayout(const ArrayShape& other) const {
    return type == other.type && dimensions == other.dimensions;
  }
};

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_ARRAY_SHAPE_H_
