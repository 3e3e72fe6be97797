// A program as it sits on its devices: the driver has compiled its PTX, and has its constants.

#ifndef HLOX_XLA_PJRT_GPU_LOADED_PROGRAM_H_
#define HLOX_XLA_PJRT_GPU_LOADED_PROGRAM_H_

#include <memory>
#include <vector>

#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/graph_cache.h"
#include "xla/pjrt/gpu/program.h"
#include "xla/service/compiler.h"

namespace xla::gpu {

// What all of a program's devices share.
struct SharedProgram {
  std::shared_ptr<Executable> executable;
  Program program;
  std::vector<int> device_ids;  // Of all participants, in whichever process.
  int64_t id;                   // In profiles.
  std::unique_ptr<ffi::Sites> ffi_sites = std::make_unique<ffi::Sites>();

  const ProgramInfo& info() const { return executable->info(); }
};

// It may be dropped while the device is still running it.
struct LoadedProgram {
  static absl::StatusOr<std::shared_ptr<LoadedProgram>> Load(
      std::shared_ptr<const SharedProgram> shared, const Code& code, int participant,
      std::shared_ptr<DeviceState> device);

  LoadedProgram(std::shared_ptr<const SharedProgram> shared, int participant,
                std::shared_ptr<DeviceState> device);
  ~LoadedProgram();

  const ProgramInfo& info() const { return shared->info(); }

  const std::shared_ptr<const SharedProgram> shared;
  const int participant;
  const std::shared_ptr<DeviceState> device;
  CUmodule module = nullptr;
  std::vector<CUfunction> kernels;
  std::shared_ptr<void> constants;
  // These are guarded by the device's `launching`.
  std::vector<std::shared_ptr<void>> plans;
  std::unique_ptr<GraphCache[]> graphs;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_LOADED_PROGRAM_H_
