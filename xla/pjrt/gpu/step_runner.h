// Puts the steps of one run on a device's compute stream. The host decides its loops and branches.

#ifndef HLOX_XLA_PJRT_GPU_STEP_RUNNER_H_
#define HLOX_XLA_PJRT_GPU_STEP_RUNNER_H_

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "xla/pjrt/gpu/loaded_program.h"

namespace xla::gpu {

// The caller holds the device's `launching`, and has made its context current. `addresses` has one
// for each buffer that the slices name.
absl::Status RunSteps(LoadedProgram& program, Replica& replica,
                      absl::Span<const CUdeviceptr> addresses,
                      const std::atomic<int32_t>& cancelled);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_STEP_RUNNER_H_
