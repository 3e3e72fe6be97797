// What a loaded executable is on every platform that runs an Executable: the answers about it, and
// the rules for its arguments.

#ifndef HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_
#define HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_

#include <memory>
#include <mutex>
#include <vector>

#include "base/status_macros.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla {

class CompiledExecutable : public PjRtLoadedExecutable {
 public:
  // Whether each alias joins an output and a parameter of one size, and no two share either.
  static absl::Status CheckAliases(const ProgramInfo& info);

  int num_replicas() const final { return info().options.num_replicas; }
  int num_partitions() const final { return info().options.num_partitions; }
  int64_t SizeOfGeneratedCodeInBytes() const final { return info().code_bytes; }
  absl::string_view name() const final { return info().name; }
  absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> GetHloModules() const final;
  absl::StatusOr<CompiledMemoryStats> GetCompiledMemoryStats() const final;
  absl::StatusOr<std::string> SerializeExecutable() const final { return executable_.Serialize(); }
  absl::StatusOr<std::string> FingerprintExecutable() const final {
    return executable_.Fingerprint();
  }
  absl::Span<PjRtDevice* const> devices() const final { return devices_; }

  absl::StatusOr<PjRtBuffers> Execute(absl::Span<PjRtBuffer* const> arguments,
                                      const ExecutableRunOptions& options) override;
  absl::StatusOr<std::vector<PjRtBuffers>> ExecuteOnLocalDevices(
      absl::Span<const std::vector<PjRtBuffer*>> arguments,
      const ExecutableRunOptions& options) final;

 protected:
  using Arguments = absl::Span<PjRtBuffer* const>;

  // The subclass keeps `executable` alive.
  CompiledExecutable(const Executable& executable, std::vector<PjRtDevice*> devices);

  const ProgramInfo& info() const { return executable_.info(); }

  // Starts a run on each of this process's devices, which have one list of each kind apiece.
  virtual absl::Status Start(absl::Span<const Arguments> arguments,
                             const ExecutableRunOptions& options, PjRtBuffers* outputs) = 0;

  // Checks the arguments of this process's participant number `local`, and adds them to a BoundRun.
  template <typename Buffer, typename Run>
  absl::Status Bind(int local, Arguments arguments, Run& run) const {
    HLOX_RETURN_IF_ERROR(CheckArguments(local_[local], arguments));
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Buffer& buffer = *static_cast<Buffer*>(arguments[i]);
      auto storage = buffer.storage();
      if (storage == nullptr) return DeletedArgumentError(local_[local], i);
      HLOX_RETURN_IF_ERROR(buffer.CheckNotLost());
      run.AddArgument(std::move(storage), buffer.shape());
    }
    return absl::OkStatus();
  }
  absl::Status CheckArgumentCount(size_t count) const;
  void Donate(Arguments arguments) const;
  // What the FFI handlers of one launch are told, but for the device.
  static ffi::Run NewFfiRun(ffi::Sites& sites, const ExecutableRunOptions& options);

  // Replicated runs must join all their queues in the same order, or each would wait for the other.
  static std::mutex launch_order_;

  const Executable& executable_;
  const std::vector<PjRtDevice*> devices_;
  const std::vector<int> local_ = local_participants();

 private:
  absl::Status CheckListCount(size_t count) const;
  // Checks their number, devices and shapes, and that none that is donated is passed twice.
  absl::Status CheckArguments(int participant, Arguments arguments) const;
  absl::Status DeletedArgumentError(int participant, int index) const;
  absl::Status CheckArgument(int participant, int index, const PjRtBuffer& argument) const;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_
