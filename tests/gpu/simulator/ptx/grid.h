// Runs a kernel's grid: one block after another, and in each, one warp until it has to wait.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_GRID_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_GRID_H_

#include <vector>

#include "tests/gpu/simulator/memory.h"
#include "tests/gpu/simulator/ptx/kernel.h"
#include "tests/gpu/simulator/ptx/traffic.h"

namespace xla::gpu::simulator {

struct Launch {
  Dim3 grid, block;
  unsigned dynamic_shared_bytes;
  std::vector<char> parameters;
  bool find_races;
};

// Fails if the launch is beyond the limits of compute capability 9.0, or of the kernel.
void CheckLimits(const Kernel& kernel, const Launch& launch);
Traffic RunGrid(const Kernel& kernel, const Launch& launch, Task& task);

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_GRID_H_
