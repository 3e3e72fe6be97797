// What can be asked of a compiled program without running it.

#ifndef HLOX_XLA_PJRT_PJRT_EXECUTABLE_H_
#define HLOX_XLA_PJRT_PJRT_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla/service/hlo_module.h"

namespace xla {

// A run on one device needs at least code + arguments + outputs - alias + temp bytes.
struct CompiledMemoryStats {
  int64_t generated_code_size_in_bytes = 0;
  int64_t argument_size_in_bytes = 0;
  int64_t output_size_in_bytes = 0;
  int64_t alias_size_in_bytes = 0;  // Counted in both arguments and outputs.
  int64_t temp_size_in_bytes = 0;

  std::string DebugString() const;
};

class PjRtExecutable {
 public:
  virtual ~PjRtExecutable() = default;

  virtual int num_replicas() const = 0;
  virtual int num_partitions() const = 0;
  virtual int64_t SizeOfGeneratedCodeInBytes() const = 0;
  virtual absl::string_view name() const = 0;

  // The optimised program of each partition.
  virtual absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> GetHloModules() const = 0;

  // These return Unimplemented unless they are overridden.
  virtual absl::StatusOr<CompiledMemoryStats> GetCompiledMemoryStats() const;
  virtual absl::StatusOr<std::string> SerializeExecutable() const;
  // Equal for equal programs and options, in any process.
  virtual absl::StatusOr<std::string> FingerprintExecutable() const;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_PJRT_EXECUTABLE_H_
