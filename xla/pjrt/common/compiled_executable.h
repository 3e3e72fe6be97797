// What a loaded executable is on every platform that runs an Executable: the answers about it, and
// the rules for its arguments.

#ifndef HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_
#define HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_

#include <memory>
#include <vector>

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

 protected:
  using Arguments = absl::Span<PjRtBuffer* const>;

  // The subclass keeps `executable` alive.
  CompiledExecutable(const Executable& executable, std::vector<PjRtDevice*> devices)
      : executable_(executable), devices_(std::move(devices)) {}

  const ProgramInfo& info() const { return executable_.info(); }

  absl::Status CheckListCount(size_t count) const;
  // Checks their number, devices and shapes, and that none that is donated is passed twice.
  absl::Status CheckArguments(int participant, Arguments arguments) const;
  absl::Status DeletedArgumentError(int participant, int index) const;
  void Donate(Arguments arguments) const;
  // What the FFI handlers of one launch are told, but for the device.
  static ffi::Run NewFfiRun(ffi::Sites& sites, const ExecutableRunOptions& options);

  const Executable& executable_;
  const std::vector<PjRtDevice*> devices_;
  const std::vector<int> local_ = local_participants();

 private:
  absl::Status CheckArgument(int participant, int index, const PjRtBuffer& argument) const;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_COMPILED_EXECUTABLE_H_
