#include "xla/pjrt/cpu/reducers.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

namespace xla::cpu {
namespace {

template <typename T, Reduction kReduction>
T Combine(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (kReduction == Reduction::kAdd) return a + b;
    if (kReduction == Reduction::kMultiply) return a * b;
    if (std::isnan(a) || std::isnan(b)) return a + b;
    const bool a_is_less = a < b || (a == b && std::signbit(a));
    return a_is_less == (kReduction == Reduction::kMinimum) ? a : b;
  } else {
    const uint64_t x = a, y = b;  // Unsigned arithmetic wraps around.
    switch (kReduction) {
      case Reduction::kAdd:
        return x + y;
      case Reduction::kMultiply:
        return x * y;
      case Reduction::kMaximum:
        return std::max(a, b);
      case Reduction::kMinimum:
        return std::min(a, b);
      case Reduction::kAnd:
        return x & y;
      case Reduction::kOr:
        return x | y;
      case Reduction::kXor:
        return x ^ y;
    }
  }
}

template <typename T, Reduction kReduction>
void Reduce(void* totals, const void* values, int64_t count) {
  T* __restrict to = static_cast<T*>(totals);
  const T* __restrict from = static_cast<const T*>(values);
  for (int64_t i = 0; i < count; ++i) to[i] = Combine<T, kReduction>(to[i], from[i]);
}

template <typename T>
Reducer FindFor(Reduction reduction) {
  if (reduction == Reduction::kAdd) return Reduce<T, Reduction::kAdd>;
  if (reduction == Reduction::kMultiply) return Reduce<T, Reduction::kMultiply>;
  if (reduction == Reduction::kMaximum) return Reduce<T, Reduction::kMaximum>;
  if (reduction == Reduction::kMinimum) return Reduce<T, Reduction::kMinimum>;
  if constexpr (std::is_integral_v<T>) {
    if (reduction == Reduction::kAnd) return Reduce<T, Reduction::kAnd>;
    if (reduction == Reduction::kOr) return Reduce<T, Reduction::kOr>;
    if (reduction == Reduction::kXor) return Reduce<T, Reduction::kXor>;
  }
  return nullptr;
}

}  // namespace

Reducer FindReducer(Reduction reduction, PrimitiveType type) {
  switch (type) {
    case S8:
      return FindFor<int8_t>(reduction);
    case S16:
      return FindFor<int16_t>(reduction);
    case S32:
      return FindFor<int32_t>(reduction);
    case S64:
      return FindFor<int64_t>(reduction);
    case U8:
      return FindFor<uint8_t>(reduction);
    case U16:
      return FindFor<uint16_t>(reduction);
    case U32:
      return FindFor<uint32_t>(reduction);
    case U64:
      return FindFor<uint64_t>(reduction);
    case F32:
      return FindFor<float>(reduction);
    case F64:
      return FindFor<double>(reduction);
    default:
      return nullptr;
  }
}

}  // namespace xla::cpu
