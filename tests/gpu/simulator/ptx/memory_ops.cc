// Loads, stores, atomics, fences and conversions of addresses.

#include "tests/gpu/simulator/error.h"
#include "tests/gpu/simulator/ptx/float_values.h"
#include "tests/gpu/simulator/ptx/spaces.h"
#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

Bits AddressOf(const Warp& warp, const Instruction& op, int lane) {
  return (warp.rows[op.address][lane] + op.offset) & op.address_mask;
}

Spaces::Place Resolve(Warp& warp, const Instruction& op, int lane, uint32_t bytes, bool writes) {
  warp.lane = lane;
  return warp.block->spaces->Resolve(op.space, AddressOf(warp, op, lane), bytes, writes,
                                     warp.first_thread + lane);
}

void NoteTraffic(const Warp& warp, const Instruction& op, Mask mask, uint32_t bytes) {
  Bits addresses[kLanes];
  int count = 0;
  HLOX_FOR_LANES(lane, mask) addresses[count++] = AddressOf(warp, op, lane);
  const Space space = op.space == Space::kGeneric ? Space::kGlobal : op.space;
  warp.block->traffic->Note(space, addresses, count, bytes);
}

template <typename T>
void Load(Warp& warp, const Instruction& op, Mask mask) {
  const uint32_t bytes = sizeof(T) * op.count;
  NoteTraffic(warp, op, mask, bytes);
  HLOX_FOR_LANES(lane, mask) {
    const auto [data, shadow, offset] = Resolve(warp, op, lane, bytes, false);
    if (shadow) shadow->Check(offset, bytes, static_cast<Use>(op.variant), warp.visitor());
    for (int i = 0; i < op.count; ++i) {
      T value;
      std::memcpy(&value, data + i * sizeof(T), sizeof(T));
      warp.rows[op.out[i]][lane] = op.type.Extend(value);
    }
  }
}

template <typename T>
void Store(Warp& warp, const Instruction& op, Mask mask) {
  const uint32_t bytes = sizeof(T) * op.count;
  NoteTraffic(warp, op, mask, bytes);
  HLOX_FOR_LANES(lane, mask) {
    const auto [data, shadow, offset] = Resolve(warp, op, lane, bytes, true);
    bool changes = false;
    for (int i = 0; i < op.count; ++i) {
      const T value = warp.rows[op.in[i]][lane];
      changes |= std::memcmp(data + i * sizeof(T), &value, sizeof(T)) != 0;
      std::memcpy(data + i * sizeof(T), &value, sizeof(T));
    }
    // Threads may all store the same value.
    if (shadow && changes) {
      shadow->Check(offset, bytes, static_cast<Use>(op.variant), warp.visitor());
    }
  }
}

enum Update : uint8_t {
  kAnd,
  kOr,
  kXor,
  kSwap,
  kExchange,
  kAdd,
  kIncrement,
  kDecrement,
  kMin,
  kMax
};

Bits Updated(const Instruction& op, Bits old, Bits b, Bits c, bool is_global) {
  const Type type = op.type;
  if (type.is_float()) {
    const bool flush = type.bits == 32 && is_global;
    Bits sum = 0;
    for (int shift = 0; shift < type.width(); shift += type.bits) {
      const double x = ReadFloat(type, old >> shift, flush) + ReadFloat(type, b >> shift, flush);
      sum |= WriteFloat(type, x, flush) << shift;
    }
    return sum;
  }
  const Bits results[] = {
      old & b,
      old | b,
      old ^ b,
      type.Extend(old ^ b) ? old : c,
      b,
      old + b,
      type.Less(old, b) ? old + 1 : 0,
      old == 0 || type.Less(b, old) ? b : old - 1,
      type.Less(b, old) ? b : old,
      type.Less(old, b) ? b : old,
  };
  return results[op.variant];
}

void Atomic(Warp& warp, const Instruction& op, Mask mask) {
  const uint32_t bytes = op.type.width() / 8;
  NoteTraffic(warp, op, mask, bytes * op.count);
  // The last lane goes first, so that relying on their order shows.
  for (int lane = kLanes - 1; lane >= 0; --lane) {
    if (!(mask >> lane & 1)) continue;
    const auto [data, shadow, offset] = Resolve(warp, op, lane, bytes * op.count, true);
    const Bits generic = AddressOf(warp, op, lane) + Window(op.space);
    if (generic >= Window(Space::kLocal)) Fail(kIllegalAddress, "an atomic uses local memory");
    if (shadow) shadow->Check(offset, bytes * op.count, Use::kAtomicWrite, warp.visitor());
    for (int i = 0; i < op.count; ++i) {
      Bits old = 0;
      std::memcpy(&old, data + i * bytes, bytes);
      const Bits value = Updated(op, old, warp.rows[op.in[i]][lane], warp.rows[op.in[1]][lane],
                                 generic < Window(Space::kShared));
      std::memcpy(data + i * bytes, &value, bytes);
      warp.rows[op.out[0]][lane] = old;
    }
  }
}

// Returns whether the access is strong, which lets it meet others of its kind.
bool TakeOrdering(Statement& s) {
  const int ordering = s.TakeOneOf({"volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  s.TakeOneOf({"cta", "cluster", "gpu", "sys", "gl"});
  s.kernel.has_fences |= ordering >= 2;
  return ordering >= 0;
}

void DecodeTransfer(Statement& s) {
  const bool stores = s.Is("st"), is_strong = TakeOrdering(s);
  s.op.space = s.TakeSpace();
  const bool is_cached = !stores && s.op.space == Space::kGlobal && (s.Take("nc") || s.Is("ldu"));
  s.TakeOneOf({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  s.op.count = 1 << (s.TakeOneOf({"v2", "v4"}) + 1);
  const Type type = s.op.type = s.TakeType("b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64 ");
  if (type.bits * s.op.count > 128) s.Reject("moves more than 128 bits");
  if (stores) s.Address();
  s.Vector(!stores, type, s.op.count, true);
  if (!stores) s.Address();
  const Use weak = stores ? Use::kWrite : is_cached ? Use::kCachedRead : Use::kRead;
  s.op.variant = static_cast<int>(!is_strong ? weak
                                  : stores   ? Use::kAtomicWrite
                                             : Use::kAtomicRead);
  constexpr Handler kHandlers[][4] = {
      {Load<uint8_t>, Load<uint16_t>, Load<uint32_t>, Load<uint64_t>},
      {Store<uint8_t>, Store<uint16_t>, Store<uint32_t>, Store<uint64_t>},
  };
  s.op.run = kHandlers[stores][__builtin_ctz(type.bits / 8)];
}

void DecodeAtomic(Statement& s) {
  TakeOrdering(s);
  s.op.space = s.TakeSpace();
  const int update = s.op.variant =
      s.Need({"and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"});
  std::string_view types = update >= kMin  ? "u32 u64 s32 s64 "
                           : update > kAdd ? "u32 "
                                           : "b32 b64 ";
  if (update == kSwap) types = "b16 b32 b64 ";
  if (update == kAdd) types = s.Take("noftz") ? "f16 f16x2 bf16 bf16x2 " : "u32 u64 s32 f32 f64 ";
  const bool may_be_vector = update == kAdd && s.Is("red") && s.op.space == Space::kGlobal;
  s.op.count = may_be_vector ? 1 << (s.TakeOneOf({"v2", "v4"}) + 1) : 1;
  if (s.op.count > 1) types = types[0] == 'f' ? "f16 bf16 " : "f32 ";
  s.op.type = s.TakeType(types);
  if (s.Is("atom")) s.Out(s.op.type);
  s.Address();
  s.Vector(false, s.op.type, s.op.count, false);
  if (update == kSwap) s.In(s.op.type);
  s.op.run = Atomic;
}

}  // namespace

bool DecodeMemory(Statement& s) {
  if (s.IsOneOf({"ld", "ldu", "st"}) >= 0) {
    DecodeTransfer(s);
  } else if (s.IsOneOf({"atom", "red"}) >= 0) {
    DecodeAtomic(s);
  } else if (s.IsOneOf({"membar", "fence"}) >= 0) {
    TakeOrdering(s);
    s.kernel.has_fences = true;
    s.op.run = [](Warp&, const Instruction&, Mask) {};
  } else if (s.Is("cvta")) {
    const bool to_space = s.Take("to");
    const Bits window = Window(s.TakeSpace());
    s.op.offset = to_space ? -window : window;
    s.Uniform(s.TakeType("u64 "), 1);
    s.op.run = HLOX_LANEWISE(a + op.offset);
  } else {
    return false;
  }
  return true;
}

}  // namespace xla::gpu::simulator
