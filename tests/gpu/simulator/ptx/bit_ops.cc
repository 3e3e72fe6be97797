// Logic, shifts, bit fields and moves.

#include <algorithm>

#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

constexpr std::string_view kValues = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64 ";

uint32_t Word(Bits x) { return x; }

Bits Ones(Bits count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

Bits ShiftRight(Type type, Bits a, uint32_t count) {
  if (type.kind == Type::kSigned)
    return static_cast<int64_t>(type.Extend(a)) >> std::min(count, 63u);
  return count >= 64 ? 0 : type.Extend(a) >> count;
}

int Length(Bits x) { return x ? 64 - __builtin_clzll(x) : 0; }

Bits Reverse(Bits x, int bits) {
  Bits reversed = 0;
  for (int i = 0; i < bits; ++i) reversed = reversed << 1 | (x >> i & 1);
  return reversed;
}

Bits FindBit(const Instruction& op, Bits a) {
  const int length = Length(op.type.Less(a, 0) ? ~op.type.Extend(a) : op.type.Extend(a));
  return length && op.variant ? op.type.bits - length : length - 1;
}

Bits Extract(Type type, Bits a, uint8_t position, uint8_t length) {
  const Bits field = ShiftRight(type, a, position) & Ones(length);
  const bool is_negative =
      type.kind == Type::kSigned && length > 0 && (ShiftRight(type, a, position + length - 1) & 1);
  return is_negative ? field | ~Ones(length) : field;
}

void Insert(Warp& warp, const Instruction& op, Mask mask) {
  HLOX_FOR_LANES(lane, mask) {
    const auto in = [&](int i) { return warp.rows[op.in[i]][lane]; };
    const uint8_t position = in(2), length = in(3);
    const Bits field = position >= 64 ? 0 : Ones(length) << position;
    warp.rows[op.out[0]][lane] = (in(1) & ~field) | (in(0) << position % 64 & field);
  }
}

Bits Permute(Bits a, Bits b, Bits selectors) {
  const Bits bytes = b << 32 | Word(a);
  Bits result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const uint8_t byte = bytes >> (selectors & 7) * 8;
    result |= Bits{selectors & 8 ? (byte >> 7) * 0xffu : byte} << 8 * i;
  }
  return result;
}

Bits LookUp(Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (int i = 0; i < 8; ++i) {
    if (table >> i & 1) result |= (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c);
  }
  return result;
}

// With `.wrap` or `.clamp`.
uint32_t Amount(const Instruction& op, Bits x) {
  return op.saturate ? std::min(Word(x), 32u) : x & 31;
}

void Pack(Warp& warp, const Instruction& op, Mask mask) {
  HLOX_FOR_LANES(lane, mask) {
    Bits packed = 0;
    for (int i = 0; i < op.count; ++i) {
      packed |= op.source.Extend(warp.rows[op.in[i]][lane]) << i * op.source.bits;
    }
    warp.rows[op.out[0]][lane] = packed;
  }
}

void Unpack(Warp& warp, const Instruction& op, Mask mask) {
  HLOX_FOR_LANES(lane, mask) {
    const Bits packed = warp.rows[op.in[0]][lane];
    for (int i = 0; i < op.count; ++i) warp.rows[op.out[i]][lane] = packed >> i * op.source.bits;
  }
}

void DecodeMove(Statement& s) {
  const Type type = s.TakeType(std::string(kValues) + "pred ");
  const bool unpacks = s.Peek().kind == Operand::kVector;
  if (!unpacks && s.Peek(1).kind != Operand::kVector) {
    s.Uniform(type, 1);
    s.op.run = HLOX_LANEWISE(a);
    return;
  }
  const size_t count = s.op.count = s.Peek(!unpacks).parts.size();
  if (type.kind != Type::kBits || (count != 2 && count != 4)) s.Reject("cannot take that vector");
  s.op.source = {Type::kBits, static_cast<uint8_t>(type.bits / count)};
  if (!unpacks) s.Out(type);
  s.Vector(unpacks, s.op.source, count, false);
  if (unpacks) s.In(type);
  s.op.run = unpacks ? Unpack : Pack;
}

}  // namespace

bool DecodeBits(Statement& s) {
  if (s.Is("mov")) return DecodeMove(s), true;
  if (s.IsOneOf({"shf", "szext", "bmsk"}) >= 0) s.op.saturate = s.Need({"wrap", "clamp"});
  if (s.Is("shf")) s.op.variant = s.Need({"l", "r"});
  if (s.Is("bfind")) s.op.variant = s.Take("shiftamt");
  if (s.Is("lop3")) s.op.offset = s.Peek(4).literal.value;
  static const struct {
    const char* opcode;
    std::string_view types;
    // The result and the operands: `t` is of the type, `w` is 32 bits wide and `p` a predicate.
    std::string_view signature;
    Handler run;
  } kTable[] = {
      {"and", "pred b16 b32 b64 ", "ttt", HLOX_LANEWISE(a & b)},
      {"or", "pred b16 b32 b64 ", "ttt", HLOX_LANEWISE(a | b)},
      {"xor", "pred b16 b32 b64 ", "ttt", HLOX_LANEWISE(a ^ b)},
      {"not", "pred b16 b32 b64 ", "tt", HLOX_LANEWISE(~a)},
      {"cnot", "b16 b32 b64 ", "tt", HLOX_LANEWISE(op.type.Extend(a) == 0)},
      {"lop3", "b32 ", "ttttw", HLOX_LANEWISE(LookUp(a, b, c, op.offset))},
      {"selp", kValues, "tttp", HLOX_LANEWISE(c & 1 ? a : b)},
      {"shl", "b16 b32 b64 ", "ttw", HLOX_LANEWISE(Word(b) >= 64 ? 0 : a << Word(b))},
      {"shr", "b16 b32 b64 u16 u32 u64 s16 s32 s64 ", "ttw",
       HLOX_LANEWISE(ShiftRight(op.type, a, b))},
      {"shf", "b32 ", "tttw",
       HLOX_LANEWISE((b << 32 | Word(a)) >> (op.variant ? Amount(op, c) : 32 - Amount(op, c)))},
      {"popc", "b32 b64 ", "wt", HLOX_LANEWISE(__builtin_popcountll(op.type.Extend(a)))},
      {"clz", "b32 b64 ", "wt", HLOX_LANEWISE(op.type.bits - Length(op.type.Extend(a)))},
      {"bfind", "u32 u64 s32 s64 ", "wt", HLOX_LANEWISE(FindBit(op, a))},
      {"brev", "b32 b64 ", "tt", HLOX_LANEWISE(Reverse(a, op.type.bits))},
      {"bfe", "u32 u64 s32 s64 ", "ttww", HLOX_LANEWISE(Extract(op.type, a, b, c))},
      {"bfi", "b32 b64 ", "tttww", Insert},
      {"szext", "u32 s32 ", "ttw", HLOX_LANEWISE(Extract(op.type, a, 0, Amount(op, b)))},
      {"bmsk", "b32 ", "tww", HLOX_LANEWISE(Ones(Amount(op, b)) << Amount(op, a))},
      {"prmt", "b32 ", "tttt", HLOX_LANEWISE(Permute(a, b, c))},
  };
  for (const auto& [opcode, types, signature, run] : kTable) {
    if (!s.Is(opcode)) continue;
    s.op.type = s.TakeType(types);
    for (size_t i = 0; i < signature.size(); ++i) {
      const Type type = signature[i] == 't' ? s.op.type : signature[i] == 'w' ? kWord : kPredicate;
      i == 0 ? s.Out(type) : s.In(type);
    }
    s.op.run = run;
    return true;
  }
  return false;
}

}  // namespace xla::gpu::simulator
