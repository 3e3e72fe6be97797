#ifndef HLOX_XLA_PJRT_CPU_EXECUTABLE_H_
#define HLOX_XLA_PJRT_CPU_EXECUTABLE_H_

#include <memory>
#include <vector>

#include "xla/pjrt/common/compiled_executable.h"
#include "xla/pjrt/cpu/device.h"
#include "xla/pjrt/cpu/execution.h"
#include "xla/pjrt/distributed/conversation.h"

namespace xla::cpu {

// Decides where a run happens: a short one on the caller's thread, at once,
// and any other in its device's queue.
class CpuExecutable final : public CompiledExecutable {
 public:
  using Terms = std::shared_ptr<const distributed::Conversation::Terms>;

  // `terms` is null unless the runs may wait for another process.
  CpuExecutable(std::shared_ptr<Program> program, std::vector<PjRtDevice*> devices, Terms terms,
                bool asynchronous);

  absl::StatusOr<PjRtBuffers> Execute(absl::Span<PjRtBuffer* const> arguments,
                                      const ExecutableRunOptions& options) override;

 private:
  // Of this process's participant number `local`.
  CpuDevice* DeviceOf(int local) const { return static_cast<CpuDevice*>(devices_[local_[local]]); }
  // What the devices of one launch share.
  Replica NewLaunch(const ExecutableRunOptions& options) const;
  Replica ReplicaOf(int local, Replica launch) const;
  bool SuitsCaller(Arguments arguments, const ExecutableRunOptions& options) const;
  absl::StatusOr<PjRtBuffers> RunHere(Arguments arguments, const ExecutableRunOptions& options);
  absl::Status Start(absl::Span<const Arguments> arguments, const ExecutableRunOptions& options,
                     PjRtBuffers* outputs) override;

  const std::shared_ptr<Program> program_;
  const Terms terms_;
  const bool asynchronous_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_EXECUTABLE_H_
