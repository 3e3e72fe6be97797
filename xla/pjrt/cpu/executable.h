#ifndef HLOX_XLA_PJRT_CPU_EXECUTABLE_H_
#define HLOX_XLA_PJRT_CPU_EXECUTABLE_H_

#include <memory>
#include <vector>

#include "xla/pjrt/cpu/device.h"
#include "xla/pjrt/cpu/execution.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::cpu {

// Checks arguments, and decides where a run happens: a short one on the caller's thread, at once,
// and any other in its device's queue.
class CpuExecutable final : public PjRtLoadedExecutable {
 public:
  using Terms = std::shared_ptr<const distributed::Conversation::Terms>;

  // `terms` is null unless the runs may wait for another process.
  CpuExecutable(std::shared_ptr<Program> program, std::vector<PjRtDevice*> devices, Terms terms,
                bool asynchronous);

  int num_replicas() const override { return info().options.num_replicas; }
  int num_partitions() const override { return info().options.num_partitions; }
  int64_t SizeOfGeneratedCodeInBytes() const override { return info().code_bytes; }
  absl::string_view name() const override { return info().name; }
  absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> GetHloModules() const override;
  absl::StatusOr<CompiledMemoryStats> GetCompiledMemoryStats() const override;
  absl::StatusOr<std::string> SerializeExecutable() const override;
  absl::StatusOr<std::string> FingerprintExecutable() const override;

  absl::Span<PjRtDevice* const> devices() const override { return devices_; }
  absl::StatusOr<PjRtBuffers> Execute(absl::Span<PjRtBuffer* const> arguments,
                                      const ExecutableRunOptions& options) override;
  absl::StatusOr<std::vector<PjRtBuffers>> ExecuteOnLocalDevices(
      absl::Span<const std::vector<PjRtBuffer*>> arguments,
      const ExecutableRunOptions& options) override;

 private:
  using Arguments = absl::Span<PjRtBuffer* const>;

  const ProgramInfo& info() const { return program_->info(); }
  // Of this process's participant number `local`.
  CpuDevice* DeviceOf(int local) const { return static_cast<CpuDevice*>(devices_[local_[local]]); }
  Replica ReplicaOf(int local) const { return {num_replicas(), num_partitions(), local_[local]}; }
  absl::Status CheckListCount(size_t count) const;
  absl::Status CheckArgument(int participant, int index, const PjRtBuffer& argument) const;
  absl::Status Bind(int participant, Arguments arguments, Execution& execution) const;
  void Donate(Arguments arguments) const;
  bool SuitsCaller(Arguments arguments, const ExecutableRunOptions& options) const;
  absl::StatusOr<PjRtBuffers> RunHere(Arguments arguments, const ExecutableRunOptions& options);
  absl::Status Enqueue(absl::Span<const Arguments> arguments, const ExecutableRunOptions& options,
                       PjRtBuffers* outputs);

  const std::shared_ptr<Program> program_;
  const std::vector<PjRtDevice*> devices_;
  const std::vector<int> local_ = local_participants();
  const Terms terms_;
  const bool asynchronous_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_EXECUTABLE_H_
