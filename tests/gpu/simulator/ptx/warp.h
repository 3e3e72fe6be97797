// What an instruction's handler works on, and how one is made from a function of one lane.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_WARP_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_WARP_H_

#include "tests/gpu/simulator/ptx/kernel.h"
#include "tests/gpu/simulator/ptx/races.h"
#include "tests/gpu/simulator/ptx/traffic.h"

namespace xla::gpu::simulator {

class Spaces;

inline constexpr Bits kUndefined = ~Bits{0};

struct Block {
  Spaces* spaces;
  Traffic* traffic;
  uint32_t index;
  uint32_t now, last_barrier;
  unsigned arrived, agreeing;  // At the last barrier: all threads, and those whose predicate held.
};

struct Warp {
  Lanes* rows;
  Block* block;
  unsigned first_thread;
  uint32_t last_barrier;
  int lane;  // That last used memory, for error messages.

  Mask live;
  Mask at_block_barrier, at_warp_barrier;
  std::array<int, kLanes> next;  // Each lane's instruction.

  Visitor visitor() const {
    return {block->index, static_cast<uint16_t>(first_thread + lane), block->now,
            block->last_barrier, last_barrier};
  }
};

#define HLOX_FOR_LANES(lane, mask)          \
  for (Mask lane##_left = (mask), lane = 0; \
       lane##_left && (lane = __builtin_ctz(lane##_left), true); lane##_left &= lane##_left - 1)

// `function` is a lambda without captures, from the instruction and three operands to the result.
template <typename Function>
Handler Lanewise(Function function) {
  static const Function kFunction = function;
  return [](Warp& warp, const Instruction& op, Mask mask) {
    Lanes& out = warp.rows[op.out[0]];
    const Lanes &a = warp.rows[op.in[0]], &b = warp.rows[op.in[1]], &c = warp.rows[op.in[2]];
    HLOX_FOR_LANES(lane, mask) out[lane] = kFunction(op, a[lane], b[lane], c[lane]);
  };
}

#define HLOX_LANEWISE(...) \
  Lanewise([](const Instruction& op, Bits a, Bits b, Bits c) -> Bits { return __VA_ARGS__; })

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_WARP_H_
