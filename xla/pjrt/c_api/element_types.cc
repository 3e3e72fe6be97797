#include "xla/pjrt/c_api/element_types.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace xla::c_api {
namespace {

// The next enumerator after the last one that the pinned header has.
constexpr auto kF8E5M3FNU = static_cast<PJRT_Buffer_Type>(PJRT_Buffer_Type_F6E3M2FN + 1);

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
    {S1, PJRT_Buffer_Type_S1},
    {U1, PJRT_Buffer_Type_U1},
    {S2, PJRT_Buffer_Type_S2},
    {U2, PJRT_Buffer_Type_U2},
    {F4E2M1FN, PJRT_Buffer_Type_F4E2M1FN},
    {F6E2M3FN, PJRT_Buffer_Type_F6E2M3FN},
    {F6E3M2FN, PJRT_Buffer_Type_F6E3M2FN},
    {F8E5M3FNU, kF8E5M3FNU},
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
  return absl::UnimplementedError(absl::StrCat("hlox does not support element type number ", type));
}

}  // namespace xla::c_api
