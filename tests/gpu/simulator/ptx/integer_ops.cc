// Integer arithmetic.

#include <algorithm>

#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

constexpr std::string_view kIntegers = "u16 u32 u64 s16 s32 s64 ";

using Wide = unsigned __int128;

Wide Widen(Type type, Bits x) {
  x = type.Extend(x);
  return type.kind == Type::kSigned ? static_cast<Wide>(static_cast<int64_t>(x)) : x;
}

Bits High(Type type, Bits a, Bits b) { return Widen(type, a) * Widen(type, b) >> type.bits; }

// PTX leaves division by zero unspecified, so it gives a value that no language asks for.
Bits Divide(Type type, Bits a, Bits b, bool remainder) {
  a = type.Extend(a), b = type.Extend(b);
  if (b == 0) return 0x5a5a5a5a5a5a5a5a;
  if (type.kind != Type::kSigned) return remainder ? a % b : a / b;
  const int64_t x = a, y = b;
  if (y == -1) return remainder ? 0 : -a;
  return remainder ? x % y : x / y;
}

enum Carrying : uint8_t { kAdd, kSubtract, kMultiplyLow, kMultiplyHigh };
enum CarryOption : uint8_t { kCarryIn = 1, kCarryOut = 2 };

void RunWithCarry(Warp& warp, const Instruction& op, Mask mask) {
  const Type plain{Type::kUnsigned, op.type.bits};
  HLOX_FOR_LANES(lane, mask) {
    Bits a = warp.rows[op.in[0]][lane], b = warp.rows[op.in[1]][lane];
    if (op.variant >= kMultiplyLow) {
      a = op.variant == kMultiplyLow ? a * b : High(op.type, a, b);
      b = warp.rows[op.in[2]][lane];
    }
    Bits& carry = warp.rows[kCarry][lane];
    const Wide right = Widen(plain, b) + (op.option & kCarryIn ? carry & 1 : 0);
    const Wide sum = op.variant == kSubtract ? Widen(plain, a) - right : Widen(plain, a) + right;
    if (op.option & kCarryOut) carry = sum >> plain.bits;
    warp.rows[op.out[0]][lane] = sum;
  }
}

bool DecodeWithCarry(Statement& s) {
  const int plain = s.IsOneOf({"add", "sub", "mad"}), carried = s.IsOneOf({"addc", "subc", "madc"});
  if (plain < 0 && carried < 0) return false;
  s.op.option = (carried >= 0 ? kCarryIn : 0) | (s.Take("cc") ? kCarryOut : 0);
  if (s.op.option == 0) return false;
  s.op.variant = std::max(plain, carried);
  if (s.op.variant == kMultiplyLow) s.op.variant += s.Need({"lo", "hi"});
  s.Uniform(s.op.type = s.TakeType("u32 u64 s32 s64 "), s.op.variant >= kMultiplyLow ? 3 : 2);
  s.op.run = RunWithCarry;
  return true;
}

void DecodeProduct(Statement& s) {
  const bool adds = s.Is("mad");
  const int part = s.Need({"lo", "hi", "wide"});
  const Type type = s.op.type = s.TakeType(part == 2 ? "u16 u32 s16 s32 " : kIntegers);
  const Type result{type.kind, static_cast<uint8_t>(part == 2 ? 2 * type.bits : type.bits)};
  s.Out(result), s.In(type), s.In(type);
  if (adds) s.In(result);
  s.op.offset = adds ? ~Bits{0} : 0;  // What counts of the third operand.
  const Handler handlers[] = {
      HLOX_LANEWISE(a * b + (c & op.offset)),
      HLOX_LANEWISE(High(op.type, a, b) + (c & op.offset)),
      HLOX_LANEWISE(op.type.Extend(a) * op.type.Extend(b) + (c & op.offset)),
  };
  s.op.run = handlers[part];
}

// The sum of the products of four bytes, or of two half words and two bytes.
Bits DotProduct(const Instruction& op, Bits a, Bits b, Bits c) {
  for (int i = 0; i < op.count; ++i) {
    c += op.type.Extend(a >> i * op.type.bits) * op.source.Extend(b >> (i + op.variant) * 8);
  }
  return c;
}

Bits Clipped(Type type, Bits x) { return type.Less(x, 0) ? 0 : x; }

void DecodeDotProduct(Statement& s) {
  s.op.count = s.Is("dp4a") ? 4 : 2;
  if (s.Is("dp2a")) s.op.variant = 2 * s.Need({"lo", "hi"});
  s.op.type = {s.TakeType("u32 s32 ").kind, static_cast<uint8_t>(32 / s.op.count)};
  s.op.source = {s.TakeType("u32 s32 ").kind, 8};
  s.Uniform(kWord, 3);
  s.op.run = HLOX_LANEWISE(DotProduct(op, a, b, c));
}

}  // namespace

bool DecodeInteger(Statement& s) {
  if (DecodeWithCarry(s)) return true;
  if (s.IsOneOf({"mul", "mad"}) >= 0) return DecodeProduct(s), true;
  if (s.IsOneOf({"dp4a", "dp2a"}) >= 0) return DecodeDotProduct(s), true;
  static const struct {
    const char* opcode;
    int inputs;
    Handler run;
  } kTable[] = {
      {"add", 2, HLOX_LANEWISE(a + b)},
      {"sub", 2, HLOX_LANEWISE(a - b)},
      {"div", 2, HLOX_LANEWISE(Divide(op.type, a, b, false))},
      {"rem", 2, HLOX_LANEWISE(Divide(op.type, a, b, true))},
      {"min", 2, HLOX_LANEWISE(op.type.Less(b, a) ? b : a)},
      {"max", 2, HLOX_LANEWISE(op.type.Less(a, b) ? b : a)},
      {"sad", 3, HLOX_LANEWISE(c + (op.type.Less(a, b) ? b - a : a - b))},
      {"neg", 1, HLOX_LANEWISE(-a)},
      {"abs", 1, HLOX_LANEWISE(op.type.Less(a, 0) ? -a : a)},
  };
  for (const auto& [opcode, inputs, run] : kTable) {
    if (!s.Is(opcode)) continue;
    const bool is_clipped = s.IsOneOf({"min", "max"}) >= 0 && s.Take("relu");
    s.Uniform(s.op.type = s.TakeType(inputs == 1 ? "s16 s32 s64 " : kIntegers), inputs);
    s.op.run = run;
    if (is_clipped && s.Is("min")) {
      s.op.run = HLOX_LANEWISE(std::min(Clipped(op.type, a), Clipped(op.type, b)));
    } else if (is_clipped) {
      s.op.run = HLOX_LANEWISE(std::max(Clipped(op.type, a), Clipped(op.type, b)));
    }
    return true;
  }
  return false;
}

}  // namespace xla::gpu::simulator
