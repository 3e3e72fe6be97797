// Bounds on a value throughout a tile, which show where a mask leaves nothing to do.

#ifndef HLOX_XLA_KERNELS_ATTENTION_RANGES_H_
#define HLOX_XLA_KERNELS_ATTENTION_RANGES_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/lanes.h"

namespace xla::attention {
namespace {

// Both ends are NaN if the value may be. A double holds any f32 or s32.
struct Range {
  bool MayBeNaN() const { return low != low; }
  bool Is(double x) const { return low == x && high == x; }
  bool HasZero() const { return low <= 0 && high >= 0; }
  bool IsFinite() const { return low > -kInfinity && high < kInfinity; }
  double Magnitude() const { return std::max(-low, high); }

  double low, high;
};

constexpr Range kAnyFloat = {kNaN, kNaN};
constexpr Range kAnyInteger = {INT32_MIN, INT32_MAX};

inline Range Join(Range x, Range y) {
  if (x.MayBeNaN() || y.MayBeNaN()) return kAnyFloat;
  return {std::min(x.low, y.low), std::max(x.high, y.high)};
}

// Gives floats the order of integers, with NaNs beyond the infinities. It is its own inverse.
template <typename T>
HLOX_INLINE T Ordered(T bits) {
  return bits ^ (bits >> 31 & INT32_MAX);
}

inline Range RangeOf(Rows matrix, int64_t rows, int64_t columns, bool of_floats) {
  Ints lanes, low = Ints{} + INT32_MAX, high = Ints{} + INT32_MIN;
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  for (int64_t j = 0; j < columns; j += kLanes) {
    Ints least = low, greatest = high;
    for (int64_t i = 0; i < rows; ++i) {
      const Ints bits = Ints(Load(matrix.At(i, j)));
      const Ints items = of_floats ? Ordered(bits) : bits;
      least = items < least ? items : least;
      greatest = items > greatest ? items : greatest;
    }
    const Ints is_inside = lanes < static_cast<int32_t>(columns - j);
    low = is_inside ? least : low;
    high = is_inside ? greatest : high;
  }
  int32_t ends[2] = {INT32_MAX, INT32_MIN};
  for (int lane = 0; lane < kLanes; ++lane) {
    ends[0] = std::min<int32_t>(ends[0], +low[lane]);
    ends[1] = std::max<int32_t>(ends[1], +high[lane]);
  }
  if (!of_floats) return {1.0 * ends[0], 1.0 * ends[1]};
  const Floats floats = Floats(Ordered(Ints{ends[0], ends[1]}));
  return Join({floats[0], floats[0]}, {floats[1], floats[1]});
}

// Of a sum of `width` products, whose factors have at most these magnitudes.
inline Range RangeOfProduct(int64_t width, double x, double y) {
  // The margins are for rounding, in the normal and the subnormal range.
  const float bound = 1.01 * width * x * y + 0x1p-120;
  return bound < kInfinity ? Range{-bound, bound} : kAnyFloat;
}

// For an op that is monotonic in each operand. Rounding is too, so the ends round as values do.
template <typename Function>
Range Corners(bool on_floats, Range x, Range y, Function function) {
  const auto at = [&](double a, double b) {
    const double result = on_floats ? function(float(a), float(b)) : function(a, b);
    return Range{result, result};
  };
  const Range range =
      Join(Join(at(x.low, y.low), at(x.low, y.high)), Join(at(x.high, y.low), at(x.high, y.high)));
  return on_floats || (range.low >= INT32_MIN && range.high <= INT32_MAX) ? range : kAnyInteger;
}

inline Range Truth(bool is_always, bool is_never) { return {1.0 * is_always, 1.0 * !is_never}; }

// Of an elementwise op, given those of the earlier values.
inline Range RangeOf(const Value& value, const Range* ranges) {
  const Range x = ranges[value.x], y = value.y == kNowhere ? x : ranges[value.y];
  const bool on_floats = value.on_floats;
  const bool has_nan = x.MayBeNaN() || y.MayBeNaN();
  const auto subtract = [](auto a, auto b) { return a - b; };
  const auto ends = [&] { return Floats{float(x.low), float(x.high)}; };
  const auto between = [](Floats ends) { return Range{ends[0], ends[1]}; };
  const bool are_equal = x.Is(y.low) && y.Is(x.low);
  const bool are_apart = x.high < y.low || y.high < x.low;
  switch (value.op) {
    case Op::kSelect:
      return x.Is(1) ? y : x.Is(0) ? ranges[value.z] : Join(y, ranges[value.z]);
    case Op::kAdd:
      return Corners(on_floats, x, y, [](auto a, auto b) { return a + b; });
    case Op::kSubtract:
      return Corners(on_floats, x, y, subtract);
    case Op::kMultiply:
      if ((x.HasZero() && !y.IsFinite()) || (y.HasZero() && !x.IsFinite())) return kAnyFloat;
      return Corners(on_floats, x, y, [](auto a, auto b) { return a * b; });
    case Op::kDivide:
      return y.HasZero() ? kAnyFloat : Corners(true, x, y, [](auto a, auto b) { return a / b; });
    case Op::kMaximum:
      return has_nan ? kAnyFloat : Range{std::max(x.low, y.low), std::max(x.high, y.high)};
    case Op::kMinimum:
      return has_nan ? kAnyFloat : Range{std::min(x.low, y.low), std::min(x.high, y.high)};
    case Op::kNegate:
      return Corners(on_floats, {0, 0}, x, subtract);
    case Op::kAbs:
      if (has_nan || (!on_floats && x.low == INT32_MIN)) return on_floats ? kAnyFloat : kAnyInteger;
      return {std::max({0.0, x.low, -x.high}), x.Magnitude()};
    case Op::kExponential:
      if (has_nan) return kAnyFloat;
      return {0, x.high <= kUnderflow ? 0 : 2 * Exp(ends())[1] + 0x1p-120f};
    case Op::kTanh:
      return has_nan ? kAnyFloat : Range{-1, 1};
    case Op::kRoundToBF16:
      return between(RoundToBf16(ends()));
    case Op::kRoundToF16:
      return between(RoundToF16(ends()));
    case Op::kToFloat:
      return between(ends());
    case Op::kEq:
      return Truth(are_equal, are_apart);
    case Op::kNe:
      return Truth(are_apart, are_equal);
    case Op::kLt:
      return Truth(x.high < y.low, x.low >= y.high);
    case Op::kLe:
      return Truth(x.high <= y.low, x.low > y.high);
    case Op::kAnd:
      return Truth(x.Is(1) && y.Is(1), x.Is(0) || y.Is(0));
    case Op::kOr:
      return Truth(x.Is(1) || y.Is(1), x.Is(0) && y.Is(0));
    case Op::kNot:
      return Truth(x.Is(0), x.Is(1));
    default:
      return kAnyFloat;
  }
}

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_RANGES_H_
