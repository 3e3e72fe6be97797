#include "xla/pjrt/pjrt_executable.h"

#include "absl/strings/str_cat.h"

namespace xla {

std::string CompiledMemoryStats::DebugString() const {
  return absl::StrCat(
      "CompiledMemoryStats(generated_code_size_in_bytes=", generated_code_size_in_bytes,
      ", argument_size_in_bytes=", argument_size_in_bytes,
      ", output_size_in_bytes=", output_size_in_bytes,
      ", alias_size_in_bytes=", alias_size_in_bytes, ", temp_size_in_bytes=", temp_size_in_bytes,
      ")");
}

absl::StatusOr<CompiledMemoryStats> PjRtExecutable::GetCompiledMemoryStats() const {
  return absl::UnimplementedError("This executable has no memory statistics");
}

absl::StatusOr<std::string> PjRtExecutable::SerializeExecutable() const {
  return absl::UnimplementedError("This executable cannot be serialized");
}

absl::StatusOr<std::string> PjRtExecutable::FingerprintExecutable() const {
  return absl::UnimplementedError("This executable has no fingerprint");
}

}  // namespace xla
