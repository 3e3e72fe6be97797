// cvt, between all integer and float types.

#include <algorithm>

#include "tests/gpu/simulator/ptx/float_values.h"
#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

// It holds every integer of 64 bits.
using Exact = long double;

Exact ReadInteger(Type type, Bits a) {
  if (type.kind == Type::kSigned) return static_cast<int64_t>(type.Extend(a));
  return type.Extend(a);
}

Bits Clamp(Type type, Exact x) {
  const bool is_signed = type.kind == Type::kSigned;
  const Bits most = ~Bits{0} >> (64 - type.bits + is_signed);
  if (x >= most) return most;
  if (x >= 0) return static_cast<Bits>(x);
  return is_signed ? static_cast<int64_t>(std::max(x, -Exact(most) - 1)) : 0;
}

// `.ftz` applies to f32 alone.
double ReadSource(const Instruction& op, Bits a) {
  const double x = ReadFloat(op.source, a, op.flush && op.source.bits == 32);
  return op.variant ? std::nearbyint(x) : x;
}

Bits WriteResult(const Instruction& op, double x) {
  if (op.option && x < 0) x = 0;
  return WriteFloat(op.type, op.saturate ? Saturated(x) : x, op.flush && op.type.bits == 32,
                    op.rounding);
}

Bits FloatToInteger(const Instruction& op, Bits a) {
  const double x = ReadSource(op, a);
  if (!std::isnan(x)) return Clamp(op.type, x);
  const bool is_wide = op.type.bits == 64 || op.source.bits == 64;
  return is_wide ? op.type.Extend(Bits{1} << (op.type.bits - 1)) : 0;
}

Bits IntegerToFloat(const Instruction& op, Bits a) {
  const Exact exact = ReadInteger(op.source, a);
  double x = exact;
  // An odd last bit stands for all that was lost, so that the second rounding is right.
  if (op.type.bits < 64 && x != exact && ToBits(x) % 2 == 0) {
    x = std::nextafter(x, exact > x ? INFINITY : -INFINITY);
  }
  return WriteResult(op, x);
}

}  // namespace

bool DecodeConversion(Statement& s) {
  if (!s.Is("cvt")) return false;
  const std::string scalars = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f32 f64 ";
  const Type to = s.op.type = s.TakeType(scalars + "f16x2 bf16x2 ");
  const Type from = s.op.source = s.TakeType(to.count == 2 ? "f32 " : scalars);
  const bool rounds = s.TakeRounding();
  if (const int whole = s.TakeOneOf({"rni", "rzi", "rmi", "rpi"}); whole >= 0) {
    s.op.rounding = static_cast<Rounding>(whole);
    s.op.variant = true;
  }
  s.op.flush = s.Take("ftz");
  s.op.saturate = s.Take("sat");
  s.op.option = to.is_float() && to.bits == 16 && s.Take("relu");
  const bool loses = to.is_float() && (!from.is_float() || to.bits < from.bits);
  if ((loses && !rounds) || (from.is_float() && !to.is_float() && !s.op.variant)) {
    s.Reject("lacks a rounding");
  }
  s.Out(to, !to.is_float());
  for (int i = 0; i < to.count; ++i) s.In(from, !from.is_float());
  if (to.count == 2) {
    s.op.run = HLOX_LANEWISE(WriteResult(op, ReadSource(op, a)) << 16 |
                             WriteResult(op, ReadSource(op, b)));
  } else if (from.is_float()) {
    s.op.run = to.is_float() ? HLOX_LANEWISE(WriteResult(op, ReadSource(op, a)))
                             : HLOX_LANEWISE(FloatToInteger(op, a));
  } else if (to.is_float()) {
    s.op.run = HLOX_LANEWISE(IntegerToFloat(op, a));
  } else {
    s.op.run = s.op.saturate ? HLOX_LANEWISE(Clamp(op.type, ReadInteger(op.source, a)))
                             : HLOX_LANEWISE(op.type.Extend(op.source.Extend(a)));
  }
  return true;
}

}  // namespace xla::gpu::simulator
