#include "xla/pjrt/c_api/element_types.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace xla::c_api {
namespace {

constexpr std::pair<PrimitiveType, PJRT_Buffer_Type> kTypes[] = {
    {PRED, PJRT_Buffer_Type_PRED},
    {S8, PJRT_Buffer_Type_S8},
    {S16, PJRT_Buffer_Type_S16},
    {S32, PJRT_Buffer_Type_S32},
    {S64, PJRT_Buffer_Type_S64},
    {U8, PJRT_Buffer_Type_U8},
    {U16, PJRT_Buffer_Type_U16},
    {U32, PJRT_Buffer_Type_U32},
    {U64, PJRT_Buffer_Type_U64},
    {F16, PJRT_Buffer_Type_F16},
    {F32, PJRT_Buffer_Type_F32},
    {F64, PJRT_Buffer_Type_F64},
    {BF16, PJRT_Buffer_Type_BF16},
    {C64, PJRT_Buffer_Type_C64},
    {C128, PJRT_Buffer_Type_C128},
    {F8E5M2, PJRT_Buffer_Type_F8E5M2},
    {F8E4M3FN, PJRT_Buffer_Type_F8E4M3FN},
    {F8E4M3B11FNUZ, PJRT_Buffer_Type_F8E4M3B11FNUZ},
    {F8E5M2FNUZ, PJRT_Buffer_Type_F8E5M2FNUZ},
    {F8E4M3FNUZ, PJRT_Buffer_Type_F8E4M3FNUZ},
    {S4, PJRT_Buffer_Type_S4},
    {U4, PJRT_Buffer_Type_U4},
    {TOKEN, PJRT_Buffer_Type_TOKEN},
    {F8E4M3, PJRT_Buffer_Type_F8E4M3},
    {F8E3M4, PJRT_Buffer_Type_F8E3M4},
    {F8E8M0FNU, PJRT_Buffer_Type_F8E8M0FNU},
};

constexpr std::pair<const char*, PJRT_Buffer_Type> kMissingTypes[] = {
    {"s1", PJRT_Buffer_Type_S1},
    {"u1", PJRT_Buffer_Type_U1},
    {"s2", PJRT_Buffer_Type_S2},
    {"u2", PJRT_Buffer_Type_U2},
    {"f4e2m1fn", PJRT_Buffer_Type_F4E2M1FN},
    {"f6e2m3fn", PJRT_Buffer_Type_F6E2M3FN},
    {"f6e3m2fn", PJRT_Buffer_Type_F6E3M2FN},
};

}  // namespace

PJRT_Buffer_Type ToBufferType(PrimitiveType type) {
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == type) return theirs;
  }
  return PJRT_Buffer_Type_INVALID;
}

absl::StatusOr<PrimitiveType> ToPrimitiveType(PJRT_Buffer_Type type) {
  for (const auto& [ours, theirs] : kTypes) {
    if (theirs == type) return ours;
  }
  std::string name = absl::StrCat("number ", type);
  for (const auto& [known, theirs] : kMissingTypes) {
    if (theirs == type) name = known;
  }
  return absl::UnimplementedError("hlox does not support the element type " + name);
}

}  // namespace xla::c_api
