// Floating-point arithmetic.

#include "tests/gpu/simulator/ptx/float_values.h"
#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

enum Option : uint8_t { kPropagatesNan = 1, kRelu = 2, kApproximate = 4 };

using Function = double (*)(double, double, double);

// Where the result is inexact, the worse of its two neighbours: code must not count on the better.
Bits Approximate(const Instruction& op, double exact) {
  Bits bits = WriteFloat(op.type, exact, op.flush);
  const double nearest = ReadFloat(op.type, bits, false);
  // f64 has 20 good bits of fraction.
  if (op.type.bits == 64) return std::isfinite(exact) ? bits >> 32 << 32 : bits;
  if (nearest == exact || nearest == 0 || !std::isfinite(nearest)) return bits;
  bits += std::fabs(nearest) < std::fabs(exact) ? 1 : -1;
  return WriteFloat(op.type, ReadFloat(op.type, bits, false), op.flush);
}

// The general case. A double holds enough of any narrower result to round it once more.
Bits InDouble(const Instruction& op, Function function, Bits a, Bits b, Bits c) {
  Bits result = 0;
  for (int shift = 0; shift < op.type.width(); shift += op.type.bits) {
    const auto read = [&](Bits x) { return ReadFloat(op.type, x >> shift, op.flush); };
    const double x = read(a), y = read(b);
    double z = function(x, y, read(c));
    if (op.option & kPropagatesNan && std::isunordered(x, y)) z = NAN;
    if (op.option & kRelu && z < 0) z = 0;
    if (op.saturate) z = Saturated(z);
    result |= (op.option & kApproximate ? Approximate(op, z) : WriteFloat(op.type, z, op.flush))
              << shift;
  }
  return result;
}

// `function` is a generic lambda of three floats. The handlers are for f32, f64 and the rest.
template <typename Generic>
std::array<Handler, 3> Handlers(Generic function) {
  static const Generic kFunction = function;
  return {
      Lanewise([](const Instruction& op, Bits a, Bits b, Bits c) {
        float x =
            kFunction(ReadSingle(a, op.flush), ReadSingle(b, op.flush), ReadSingle(c, op.flush));
        return WriteSingle(op.saturate ? Saturated(x) : x, op.flush);
      }),
      HLOX_LANEWISE(
          ToBits(kFunction(FromBits<double>(a), FromBits<double>(b), FromBits<double>(c)))),
      HLOX_LANEWISE(InDouble(op, kFunction, a, b, c)),
  };
}

#define HLOX_EXACT(...) Handlers([](auto x, auto y, auto z) { return __VA_ARGS__; })
#define HLOX_APPROXIMATE(...) \
  HLOX_LANEWISE(InDouble(op, [](double x, double y, double z) { return __VA_ARGS__; }, a, b, c))

// A NaN loses to a number, and -0 is less than +0.
template <typename T>
T Least(T x, T y) {
  return std::isnan(y) || x < y || (x == y && std::signbit(x)) ? x : y;
}

bool DecodeApproximation(Statement& s) {
  static const struct {
    const char* opcode;
    const char* modifier;
    std::string_view types;
    Handler run;
  } kTable[] = {
      {"div", "full", "f32 ", HLOX_APPROXIMATE(x / y)},
      {"div", "approx", "f32 ", HLOX_APPROXIMATE(std::fabs(y) > 0x1p126 ? x * (0 / y) : x / y)},
      {"rcp", "approx", "f32 f64 ", HLOX_APPROXIMATE(1 / x)},
      {"sqrt", "approx", "f32 ", HLOX_APPROXIMATE(std::sqrt(x))},
      {"rsqrt", "approx", "f32 f64 ", HLOX_APPROXIMATE(1 / std::sqrt(x))},
      {"sin", "approx", "f32 ", HLOX_APPROXIMATE(std::sin(x))},
      {"cos", "approx", "f32 ", HLOX_APPROXIMATE(std::cos(x))},
      {"lg2", "approx", "f32 ", HLOX_APPROXIMATE(std::log2(x))},
      {"ex2", "approx", "f32 f16 f16x2 bf16 bf16x2 ", HLOX_APPROXIMATE(std::exp2(x))},
      {"tanh", "approx", "f32 f16 f16x2 bf16 bf16x2 ", HLOX_APPROXIMATE(std::tanh(x))},
  };
  for (const auto& [opcode, modifier, types, run] : kTable) {
    if (!s.Is(opcode) || !s.Take(modifier)) continue;
    s.op.flush = s.Take("ftz");
    s.Uniform(s.op.type = s.TakeType(types), s.Is("div") ? 2 : 1);
    // Without .ftz, the reciprocal square root of a double is refined in software.
    s.op.option = s.op.type.bits == 64 && !s.op.flush ? 0 : kApproximate;
    s.op.run = run;
    return true;
  }
  return false;
}

}  // namespace

bool DecodeFloat(Statement& s) {
  if (!s.IsFloat()) return false;
  if (DecodeApproximation(s)) return true;
  if (s.Is("copysign")) {
    s.Uniform(s.op.type = s.TakeType("f32 f64 "), 2);
    s.op.offset = Bits{1} << (s.op.type.bits - 1);
    s.op.run = HLOX_LANEWISE((a & op.offset) | (b & ~op.offset));
    return true;
  }
  enum Rounds { kNever, kOptionally, kAlways };
  static const std::array<Handler, 3> kFusedProduct = HLOX_EXACT(std::fma(x, y, z));
  static const struct {
    const char* opcode;
    int inputs;
    Rounds rounds;
    std::string_view types;
    std::array<Handler, 3> run;
  } kTable[] = {
      {"add", 2, kOptionally, kAllFloats, HLOX_EXACT(x + y)},
      {"sub", 2, kOptionally, kAllFloats, HLOX_EXACT(x - y)},
      {"mul", 2, kOptionally, kAllFloats, HLOX_EXACT(x * y)},
      {"fma", 3, kAlways, kAllFloats, kFusedProduct},
      {"mad", 3, kAlways, "f32 f64 ", kFusedProduct},
      {"div", 2, kAlways, "f32 f64 ", HLOX_EXACT(x / y)},
      {"rcp", 1, kAlways, "f32 f64 ", HLOX_EXACT(1 / x)},
      {"sqrt", 1, kAlways, "f32 f64 ", HLOX_EXACT(std::sqrt(x))},
      {"neg", 1, kNever, kAllFloats, HLOX_EXACT(-x)},
      {"abs", 1, kNever, kAllFloats, HLOX_EXACT(std::fabs(x))},
      {"min", 2, kNever, kAllFloats, HLOX_EXACT(Least(x, y))},
      {"max", 2, kNever, kAllFloats, HLOX_EXACT(-Least(-x, -y))},
  };
  for (const auto& [opcode, inputs, rounds, types, run] : kTable) {
    if (!s.Is(opcode)) continue;
    if (rounds != kNever && !s.TakeRounding() && rounds == kAlways) s.Reject("lacks a rounding");
    const Type type = s.op.type = s.TakeType(types);
    if (type.bits < 64) {
      s.op.flush = s.Take("ftz");
      s.op.saturate = rounds != kNever && s.Take("sat");
      if (s.IsOneOf({"min", "max"}) >= 0 && s.Take("NaN")) s.op.option = kPropagatesNan;
      if (s.Is("fma") && type.bits == 16 && s.Take("relu")) s.op.option = kRelu;
    }
    if (type.bits == 16 && s.op.rounding != Rounding::kNearest) s.Reject("cannot round that way");
    s.Uniform(type, inputs);
    s.op.run = run[type.bits == 16 || s.op.option ? 2 : type.bits / 64];
    return true;
  }
  return false;
}

}  // namespace xla::gpu::simulator
