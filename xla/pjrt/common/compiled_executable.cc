#include "xla/pjrt/common/compiled_executable.h"

#include <pthread.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla {
namespace {

std::string Describe(const PjRtDevice& device) {
  return absl::StrCat(device.client()->platform_name(), ":", device.id());
}

int64_t TotalBytes(const std::vector<ArrayShape>& shapes) {
  int64_t total = 0;
  for (const ArrayShape& shape : shapes) total += std::min(shape.ByteSize(), INT64_MAX - total);
  return total;
}

}  // namespace

std::mutex CompiledExecutable::launch_order_;

CompiledExecutable::CompiledExecutable(const Executable& executable,
                                       std::vector<PjRtDevice*> devices)
    : executable_(executable), devices_(std::move(devices)) {
  [[maybe_unused]] static const int kForkHandled =
      pthread_atfork(nullptr, nullptr, [] { new (&launch_order_) std::mutex; });
}

absl::Status CompiledExecutable::CheckAliases(const ProgramInfo& info) {
  std::vector<bool> donated(info.parameters.size()), filled(info.outputs.size());
  for (const auto [output, parameter] : info.aliases) {
    if (static_cast<size_t>(output) >= filled.size() ||
        static_cast<size_t>(parameter) >= donated.size() || filled[output] || donated[parameter] ||
        info.outputs[output].ByteSize() != info.parameters[parameter].ByteSize()) {
      return absl::InvalidArgumentError(
          absl::StrCat("Output ", output, " cannot alias parameter ", parameter));
    }
    filled[output] = donated[parameter] = true;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> CompiledExecutable::GetHloModules() const {
  HLOX_ASSIGN_OR_RETURN(const auto module, executable_.OptimizedModule());
  return std::vector<std::shared_ptr<HloModule>>(num_partitions(), module);
}

absl::StatusOr<CompiledMemoryStats> CompiledExecutable::GetCompiledMemoryStats() const {
  CompiledMemoryStats stats;
  stats.generated_code_size_in_bytes = info().code_bytes;
  stats.argument_size_in_bytes = TotalBytes(info().parameters);
  stats.output_size_in_bytes = TotalBytes(info().outputs);
  for (const ProgramInfo::Alias& alias : info().aliases) {
    stats.alias_size_in_bytes += info().outputs[alias.output].ByteSize();
  }
  stats.temp_size_in_bytes = info().temp_bytes;
  return stats;
}

absl::StatusOr<PjRtBuffers> CompiledExecutable::Execute(Arguments arguments,
                                                        const ExecutableRunOptions& options) {
  HLOX_RETURN_IF_ERROR(CheckListCount(1));
  PjRtBuffers outputs;
  HLOX_RETURN_IF_ERROR(Start({&arguments, 1}, options, &outputs));
  return outputs;
}

absl::StatusOr<std::vector<PjRtBuffers>> CompiledExecutable::ExecuteOnLocalDevices(
    absl::Span<const std::vector<PjRtBuffer*>> arguments, const ExecutableRunOptions& options) {
  HLOX_RETURN_IF_ERROR(CheckListCount(arguments.size()));
  std::vector<PjRtBuffers> outputs(arguments.size());
  const std::vector<Arguments> lists(arguments.begin(), arguments.end());
  HLOX_RETURN_IF_ERROR(Start(lists, options, outputs.data()));
  return outputs;
}

absl::Status CompiledExecutable::CheckListCount(size_t count) const {
  if (count == local_.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "Attempted to execute with ", count, " argument lists when local device count is ",
      local_.size(), " (", num_replicas(), " replicas, ", num_partitions(), " partitions)"));
}

absl::Status CompiledExecutable::CheckArgument(int participant, int index,
                                               const PjRtBuffer& argument) const {
  const PjRtDevice& device = *devices_[participant];
  if (argument.device() != &device) {
    return absl::InvalidArgumentError(
        absl::StrCat("Buffer passed to Execute() as argument ", index, " to replica ",
                     participant / num_partitions(), " is on device ", Describe(*argument.device()),
                     argument.device()->client() == device.client() ? "" : " of another client",
                     ", but replica is assigned to device ", Describe(device)));
  }
  const ArrayShape &want = info().parameters[index], &got = argument.shape();
  // The host has no way to make a token, so any pred array stands in for one.
  if (got.EqualsIgnoringLayout(want) || (want.type == TOKEN && got.type == PRED)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("Argument does not match host shape or layout of computation parameter ", index,
                   ": want ", want.ToString(), ", got ", got.ToString()));
}

absl::Status CompiledExecutable::CheckArgumentCount(size_t count) const {
  if (count == info().parameters.size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("Execution supplied ", count, " arguments, but ",
                                                 name(), " expects ", info().parameters.size()));
}

absl::Status CompiledExecutable::CheckArguments(int participant, Arguments arguments) const {
  HLOX_RETURN_IF_ERROR(CheckArgumentCount(arguments.size()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    HLOX_RETURN_IF_ERROR(CheckArgument(participant, i, *arguments[i]));
  }
  if (info().aliases.empty()) return absl::OkStatus();

  absl::InlinedVector<PjRtBuffer*, 16> sorted(arguments.begin(), arguments.end());
  std::sort(sorted.begin(), sorted.end());
  for (const ProgramInfo::Alias& alias : info().aliases) {
    const auto same = std::equal_range(sorted.begin(), sorted.end(), arguments[alias.parameter]);
    if (same.second - same.first > 1) {
      return absl::InvalidArgumentError(absl::StrCat(
          "The buffer donated as argument ", alias.parameter, " is passed to Execute() twice"));
    }
  }
  return absl::OkStatus();
}

absl::Status CompiledExecutable::DeletedArgumentError(int participant, int index) const {
  return absl::InvalidArgumentError(
      absl::StrCat("Invalid buffer passed to Execute() as argument ", index, " to replica ",
                   participant / num_partitions(), ": it has been deleted or donated"));
}

ffi::Run CompiledExecutable::NewFfiRun(ffi::Sites& sites, const ExecutableRunOptions& options) {
  static std::atomic<int64_t> launches{0};
  return {&sites, options.ffi_user_data, launches.fetch_add(1, std::memory_order_relaxed) + 1};
}

void CompiledExecutable::Donate(Arguments arguments) const {
  for (const ProgramInfo::Alias& alias : info().aliases) arguments[alias.parameter]->Delete();
}

}  // namespace xla
