// Applies an elementwise op to a tile.

#ifndef HLOX_XLA_KERNELS_ATTENTION_ELEMENTWISE_H_
#define HLOX_XLA_KERNELS_ATTENTION_ELEMENTWISE_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/lanes.h"

namespace xla::attention {
namespace {

// The result may be in the place of an operand.
struct Operands {
  int64_t rows, columns;
  Rows result, x, y, z;
};

// Calls `function` with vectors of type T from the first kCount operands.
template <typename T, int kCount, typename Function>
HLOX_INLINE void Map(const Operands& operands, Function function) {
  const auto [rows, columns, result, xs, ys, zs] = operands;
  for (int64_t j = 0; j < columns; j += kLanes) {
    float* to = result.At(0, j);
    const float *x = xs.At(0, j), *y = ys.At(0, j), *z = zs.At(0, j);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < rows; ++i) {
      if constexpr (kCount == 1) Store(to, Floats(function(T(Load(x)))));
      if constexpr (kCount == 2) Store(to, Floats(function(T(Load(x)), T(Load(y)))));
      if constexpr (kCount == 3) Store(to, Floats(function(T(Load(x)), T(Load(y)), T(Load(z)))));
      to += kBlock, x += xs.step, y += ys.step, z += zs.step;
    }
  }
}

// The ops that are written alike for floats and integers. Arithmetic on `Wrapping` may overflow.
template <typename Wrapping, typename Signed>
void ApplyEither(Op op, const Operands& operands) {
  switch (op) {
    case Op::kAdd:
      return Map<Wrapping, 2>(operands, [](auto x, auto y) { return x + y; });
    case Op::kSubtract:
      return Map<Wrapping, 2>(operands, [](auto x, auto y) { return x - y; });
    case Op::kMultiply:
      return Map<Wrapping, 2>(operands, [](auto x, auto y) { return x * y; });
    case Op::kNegate:
      return Map<Wrapping, 1>(operands, [](auto x) { return -x; });
    case Op::kEq:
      return Map<Signed, 2>(operands, [](auto x, auto y) { return (x == y) & 1; });
    case Op::kNe:
      return Map<Signed, 2>(operands, [](auto x, auto y) { return (x != y) & 1; });
    case Op::kLt:
      return Map<Signed, 2>(operands, [](auto x, auto y) { return (x < y) & 1; });
    case Op::kLe:
      return Map<Signed, 2>(operands, [](auto x, auto y) { return (x <= y) & 1; });
    default:
      return;
  }
}

inline void ApplyToFloats(Op op, const Operands& operands) {
  switch (op) {
    case Op::kDivide:
      return Map<Floats, 2>(operands, [](auto x, auto y) { return x / y; });
    case Op::kMaximum:
      return Map<Floats, 2>(operands, [](auto x, auto y) { return Maximum(x, y); });
    case Op::kMinimum:
      return Map<Floats, 2>(operands, [](auto x, auto y) { return -Maximum(-x, -y); });
    case Op::kAbs:
      return Map<Floats, 1>(operands, [](auto x) { return Abs(x); });
    case Op::kExponential:
      return Map<Floats, 1>(operands, [](auto x) { return Exp(x); });
    case Op::kTanh:
      return Map<Floats, 1>(operands, [](auto x) { return Tanh(x); });
    case Op::kRoundToBF16:
      return Map<Floats, 1>(operands, [](auto x) { return RoundToBf16(x); });
    case Op::kRoundToF16:
      return Map<Floats, 1>(operands, [](auto x) { return RoundToF16(x); });
    default:
      return ApplyEither<Floats, Floats>(op, operands);
  }
}

inline void ApplyToIntegers(Op op, const Operands& operands) {
  switch (op) {
    case Op::kSelect:
      return Map<Ints, 3>(operands, [](auto x, auto y, auto z) { return x ? y : z; });
    case Op::kMaximum:
      return Map<Ints, 2>(operands, [](auto x, auto y) { return x > y ? x : y; });
    case Op::kMinimum:
      return Map<Ints, 2>(operands, [](auto x, auto y) { return x < y ? x : y; });
    case Op::kAbs:
      return Map<Bits, 1>(operands, [](auto x) { return Ints(x) < 0 ? -x : x; });
    case Op::kToFloat:
      return Map<Ints, 1>(operands, [](auto x) { return __builtin_convertvector(x, Floats); });
    case Op::kAnd:
      return Map<Ints, 2>(operands, [](auto x, auto y) { return x & y; });
    case Op::kOr:
      return Map<Ints, 2>(operands, [](auto x, auto y) { return x | y; });
    case Op::kNot:
      return Map<Ints, 1>(operands, [](auto x) { return x ^ 1; });
    default:
      return ApplyEither<Bits, Ints>(op, operands);
  }
}

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_ELEMENTWISE_H_
