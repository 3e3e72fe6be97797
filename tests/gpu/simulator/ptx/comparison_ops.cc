// Comparisons, and tests of a float's class.

#include "tests/gpu/simulator/ptx/float_values.h"
#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

// A comparison is the set of relations for which it holds.
enum Relation : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };
enum Logic : uint8_t { kAlone, kAnd, kOr, kXor };

bool Holds(const Instruction& op, Bits a, Bits b) {
  const Type type = op.source;
  if (!type.is_float()) {
    return op.variant & (type.Less(a, b) ? kLess : type.Less(b, a) ? kGreater : kEqual);
  }
  const double x = ReadFloat(type, a, op.flush), y = ReadFloat(type, b, op.flush);
  return op.variant & (x < y ? kLess : x > y ? kGreater : x == y ? kEqual : kUnordered);
}

bool Combine(const Instruction& op, bool holds, Bits c) {
  const bool other = (c & 1) != op.negate;
  if (op.option == kAlone) return holds;
  return op.option == kAnd ? holds && other : op.option == kOr ? holds || other : holds != other;
}

// The second predicate is the negation of the first, or in a packed type the second element's.
void SetBothPredicates(Warp& warp, const Instruction& op, Mask mask) {
  HLOX_FOR_LANES(lane, mask) {
    const auto in = [&](int i) { return warp.rows[op.in[i]][lane]; };
    const bool first = Holds(op, in(0), in(1));
    const bool second = op.source.count == 2 ? Holds(op, in(0) >> 16, in(1) >> 16) : !first;
    const Bits c = in(2);
    warp.rows[op.out[0]][lane] = Combine(op, first, c);
    warp.rows[op.out[1]][lane] = Combine(op, second, c);
  }
}

uint8_t TakeRelations(Statement& s, Type type) {
  // In the order of the sets, as numbers.
  const int ordered = s.TakeOneOf({"lt", "eq", "le", "gt", "ne", "ge"}) + 1;
  if (type.kind == Type::kBits && ordered != kEqual && ordered != (kLess | kGreater)) {
    s.Reject("cannot order bits");
  }
  if (ordered) return ordered;
  if (type.is_float()) return 7 + s.Need({"num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (type.kind != Type::kUnsigned) s.Reject("lacks a comparison");
  constexpr uint8_t kSets[] = {kLess, kLess | kEqual, kGreater, kGreater | kEqual};
  return kSets[s.Need({"lo", "ls", "hi", "hs"})];
}

Bits IsOfClass(const Instruction& op, Bits a) {
  const int found = op.type.bits == 32 ? std::fpclassify(FromBits<float>(a))
                                       : std::fpclassify(FromBits<double>(a));
  const bool classes[] = {found != FP_INFINITE && found != FP_NAN,
                          found == FP_INFINITE,
                          found != FP_NAN,
                          found == FP_NAN,
                          found == FP_NORMAL || found == FP_ZERO,
                          found == FP_SUBNORMAL};
  return classes[op.variant];
}

}  // namespace

bool DecodeComparison(Statement& s) {
  if (s.Is("testp")) {
    s.op.variant = s.Need({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
    s.Out(kPredicate), s.In(s.op.type = s.TakeType("f32 f64 "));
    s.op.run = HLOX_LANEWISE(IsOfClass(op, a));
    return true;
  }
  if (s.IsOneOf({"setp", "set"}) < 0) return false;
  const bool gives_value = s.Is("set");
  s.op.type = gives_value ? s.TakeType("u32 s32 f32 ") : kPredicate;
  const Type type = s.op.source = s.TakeType("b16 b32 b64 u16 u32 u64 s16 s32 s64 " +
                                             std::string(gives_value ? "f32 f64 " : kAllFloats));
  s.op.variant = TakeRelations(s, type);
  s.op.option = s.TakeOneOf({"and", "or", "xor"}) + 1;
  s.op.flush = type.kind == Type::kFloat && type.bits < 64 && s.Take("ftz");
  gives_value ? s.Out(s.op.type) : s.OutWithPredicate(kPredicate);
  s.In(type), s.In(type);
  if (s.op.option != kAlone) s.In(kPredicate);
  s.op.offset = s.op.type.is_float() ? ToBits(1.0f) : ~Bits{0};  // What stands for true.
  s.op.run = s.op.out[1] != kSink ? SetBothPredicates
                                  : HLOX_LANEWISE(Combine(op, Holds(op, a, b), c) ? op.offset : 0);
  return true;
}

}  // namespace xla::gpu::simulator
