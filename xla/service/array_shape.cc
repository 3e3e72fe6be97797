#include "xla/service/array_shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xla {
namespace {

struct TypeRow {
  PrimitiveType type;
  const char* name;
  int bytes;
};

constexpr TypeRow kTypes[] = {
    {PRED, "pred", 1},
    {S1, "s1", 1},
    {S2, "s2", 1},
    {S4, "s4", 1},
    {S8, "s8", 1},
    {S16, "s16", 2},
    {S32, "s32", 4},
    {S64, "s64", 8},
    {U1, "u1", 1},
    {U2, "u2", 1},
    {U4, "u4", 1},
    {U8, "u8", 1},
    {U16, "u16", 2},
    {U32, "u32", 4},
    {U64, "u64", 8},
    {F4E2M1FN, "f4e2m1fn", 1},
    {F6E2M3FN, "f6e2m3fn", 1},
    {F6E3M2FN, "f6e3m2fn", 1},
    {F8E3M4, "f8e3m4", 1},
    {F8E4M3, "f8e4m3", 1},
    {F8E4M3FN, "f8e4m3fn", 1},
    {F8E4M3FNUZ, "f8e4m3fnuz", 1},
    {F8E4M3B11FNUZ, "f8e4m3b11fnuz", 1},
    {F8E5M2, "f8e5m2", 1},
    {F8E5M2FNUZ, "f8e5m2fnuz", 1},
    {F8E5M3FNU, "f8e5m3fnu", 1},
    {F8E8M0FNU, "f8e8m0fnu", 1},
    {F16, "f16", 2},
    {BF16, "bf16", 2},
    {F32, "f32", 4},
    {F64, "f64", 8},
    {C64, "c64", 8},
    {C128, "c128", 16},
    {TOKEN, "token", 0},
};

TypeRow RowOf(PrimitiveType type) {
  for (const TypeRow& row : kTypes) {
    if (row.type == type) return row;
  }
  return {type, "invalid", 0};
}

}  // namespace

const char* PrimitiveTypeName(PrimitiveType type) { return RowOf(type).name; }

int ByteWidth(PrimitiveType type) { return RowOf(type).bytes; }

int64_t ArrayShape::ByteSize() const {
  int64_t bytes = ByteWidth(type);
  for (int64_t size : dimensions) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) bytes = INT64_MAX;
  }
  return bytes;
}

Dimensions ArrayShape::ByteStrides() const {
  const int rank = dimensions.size();
  Dimensions strides(rank);
  uint64_t stride = ByteWidth(type);  // It may wrap around in an empty array, harmlessly.
  for (int i = 0; i < rank; ++i) {
    const int64_t axis = minor_to_major.empty() ? rank - 1 - i : minor_to_major[i];
    strides[axis] = stride;
    stride *= std::max<int64_t>(dimensions[axis], 1);
  }
  return strides;
}

std::string ArrayShape::ToString() const {
  std::string text =
      absl::StrCat(PrimitiveTypeName(type), "[", absl::StrJoin(dimensions, ","), "]");
  if (!minor_to_major.empty()) absl::StrAppend(&text, "{", absl::StrJoin(minor_to_major, ","), "}");
  return text;
}

}  // namespace xla
