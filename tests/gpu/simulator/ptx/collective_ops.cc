// What threads do together. The handler of a `.sync` instruction gets all of its members at once.

#include "tests/gpu/simulator/ptx/statement.h"
#include "tests/gpu/simulator/ptx/warp.h"

namespace xla::gpu::simulator {
namespace {

enum Shuffling : uint8_t { kUp, kDown, kButterfly, kIndex };

void Shuffle(Warp& warp, const Instruction& op, Mask team) {
  const Lanes values = warp.rows[op.in[0]];
  HLOX_FOR_LANES(member, team) {
    const int lane = member, b = warp.rows[op.in[1]][lane] & 31, c = warp.rows[op.in[2]][lane];
    const int segment = c >> 8 & 31, first = lane & segment, bound = first | (c & 31 & ~segment);
    const int sources[] = {lane - b, lane + b, lane ^ b, first | (b & ~segment)};
    const bool is_inside = op.variant == kUp ? sources[kUp] >= bound : sources[op.variant] <= bound;
    const int source = is_inside ? sources[op.variant] : lane;
    warp.rows[op.out[0]][lane] = team >> source & 1 ? values[source] : kUndefined;
    warp.rows[op.out[1]][lane] = is_inside;
  }
}

void Vote(Warp& warp, const Instruction& op, Mask team) {
  Mask ayes = 0;
  HLOX_FOR_LANES(lane, team) ayes |= ((warp.rows[op.in[0]][lane] & 1) ^ op.negate) << lane;
  const Bits results[] = {ayes == team, ayes != 0, ayes == team || ayes == 0, ayes};
  HLOX_FOR_LANES(lane, team) warp.rows[op.out[0]][lane] = results[op.variant];
}

void Match(Warp& warp, const Instruction& op, Mask team) {
  const Lanes values = warp.rows[op.in[0]];
  HLOX_FOR_LANES(lane, team) {
    Mask equal = 0;
    HLOX_FOR_LANES(other, team)
    equal |= Mask{!op.type.Extend(values[lane] ^ values[other])} << other;
    warp.rows[op.out[0]][lane] = op.variant && equal != team ? 0 : equal;
    warp.rows[op.out[1]][lane] = equal == team;
  }
}

void Reduce(Warp& warp, const Instruction& op, Mask team) {
  const Lanes& values = warp.rows[op.in[0]];
  Bits a = values[__builtin_ctz(team)];
  HLOX_FOR_LANES(lane, team & (team - 1)) {
    const Bits b = values[lane];
    const bool is_less = op.type.Less(b, a);
    const Bits results[] = {a + b, is_less ? b : a, is_less ? a : b, a & b, a | b, a ^ b};
    a = results[op.variant];
  }
  HLOX_FOR_LANES(lane, team) warp.rows[op.out[0]][lane] = a;
}

void ReduceBlock(Warp& warp, const Instruction& op, Mask) {
  const Block& block = *warp.block;
  const Bits results[] = {block.agreeing, block.agreeing == block.arrived, block.agreeing > 0};
  warp.rows[op.out[0]].fill(results[op.variant]);
}

void DecodeBarrier(Statement& s) {
  if (s.Take("warp")) {
    s.Need({"sync"});
    s.Members();
    s.op.run = [](Warp& warp, const Instruction&, Mask) { warp.last_barrier = ++warp.block->now; };
    return;
  }
  s.Take("cta"), s.Take("aligned");
  const bool reduces = s.Need({"sync", "red"});
  if (reduces) {
    s.op.variant = s.Need({"popc", "and", "or"});
    s.Out(s.TakeType(s.op.variant ? "pred " : "u32 "));
    s.op.run = ReduceBlock;
  }
  s.Members();  // In fact the barrier's number, which means nothing while all threads take part.
  if (reduces) s.In(kPredicate);
  s.op.flow = Flow::kBlockBarrier;
  s.kernel.has_barriers = true;
}

}  // namespace

bool DecodeCollective(Statement& s) {
  if (s.IsOneOf({"bar", "barrier"}) >= 0) return DecodeBarrier(s), true;
  if (s.Is("activemask")) {
    s.Out(s.TakeType("b32 "));
    s.op.run = [](Warp& warp, const Instruction& op, Mask mask) {
      HLOX_FOR_LANES(lane, mask) warp.rows[op.out[0]][lane] = mask;
    };
    return true;
  }
  if (s.Is("shfl")) {
    s.op.variant = s.Need({"up", "down", "bfly", "idx"});
    s.OutWithPredicate(s.TakeType("b32 ")), s.In(kWord), s.In(kWord), s.In(kWord);
    s.op.run = Shuffle;
  } else if (s.Is("vote")) {
    s.op.variant = s.Need({"all", "any", "uni", "ballot"});
    s.Out(s.TakeType(s.op.variant == 3 ? "b32 " : "pred ")), s.In(kPredicate);
    s.op.run = Vote;
  } else if (s.Is("match")) {
    s.op.variant = s.Need({"any", "all"});
    s.OutWithPredicate(kWord), s.In(s.op.type = s.TakeType("b32 b64 "));
    s.op.run = Match;
  } else if (s.Is("redux")) {
    s.op.variant = s.Need({"add", "min", "max", "and", "or", "xor"});
    s.Uniform(s.op.type = s.TakeType(s.op.variant < 3 ? "u32 s32 " : "b32 "), 1);
    s.op.run = Reduce;
  } else {
    return false;
  }
  s.Need({"sync"});
  s.Members();
  return true;
}

}  // namespace xla::gpu::simulator
