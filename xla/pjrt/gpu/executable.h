// Decides who launches a run: the caller, at once, if that cannot take long, and otherwise each
// device's own thread.

#ifndef HLOX_XLA_PJRT_GPU_EXECUTABLE_H_
#define HLOX_XLA_PJRT_GPU_EXECUTABLE_H_

#include <memory>
#include <vector>

#include "xla/pjrt/common/compiled_executable.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/gpu/execution.h"

namespace xla::gpu {

class GpuExecutable final : public CompiledExecutable {
 public:
  using Terms = std::shared_ptr<const distributed::Conversation::Terms>;

  static absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Load(
      std::shared_ptr<Executable> executable, std::vector<PjRtDevice*> devices, Terms terms,
      bool asynchronous);

 private:
  struct Run;

  GpuExecutable(std::shared_ptr<const SharedProgram> shared, std::vector<PjRtDevice*> devices,
                Terms terms, bool asynchronous)
      : CompiledExecutable(*shared->executable, std::move(devices)),
        shared_(std::move(shared)),
        terms_(std::move(terms)),
        asynchronous_(asynchronous) {}

  // Of this process's participant number `local`.
  GpuDevice* DeviceOf(int local) const { return static_cast<GpuDevice*>(devices_[local_[local]]); }
  absl::StatusOr<bool> TryToLaunchHere(Run& run, Arguments arguments) const;
  absl::Status Start(absl::Span<const Arguments> arguments, const ExecutableRunOptions& options,
                     PjRtBuffers* outputs) override;

  const std::shared_ptr<const SharedProgram> shared_;
  std::vector<std::shared_ptr<LoadedProgram>> loaded_;  // For each local participant.
  const Terms terms_;  // Null unless its runs wait for other processes.
  const bool asynchronous_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_EXECUTABLE_H_
