// Counts what a launch would cost a real GPU, so that tests can see how well it uses memory.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_TRAFFIC_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_TRAFFIC_H_

#include <cstdint>

#include "tests/gpu/simulator/ptx/kernel.h"

namespace xla::gpu::simulator {

struct Traffic {
  // Notes one access by a warp, to `bytes` at each of `count` addresses, which it reorders.
  void Note(Space space, Bits* addresses, int count, uint32_t bytes);

  uint64_t instructions = 0;    // That warps ran.
  uint64_t sectors = 0;         // Of 32 bytes of global memory, once for each access that uses one.
  uint64_t bank_conflicts = 0;  // Turns at shared memory, beyond those that the data needs.
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_TRAFFIC_H_
