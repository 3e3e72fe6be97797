// The settings of TF_XLA_FLAGS, each of which is spelt --tf_xla_NAME. docs/clustering.md lists
// them.

#ifndef HLOX_JIT_FLAGS_H_
#define HLOX_JIT_FLAGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace jit {

struct Flags {
  // Clustering.
  int64_t auto_jit = 0;  // -1 is off, 1 and 2 are on, and 0 leaves it to the session.
  bool cpu_global_jit = true;
  int64_t min_cluster_size = 4;
  int64_t max_cluster_size = INT32_MAX;
  std::vector<std::string> ops_to_cluster;  // Empty for all.
  std::vector<std::string> cluster_exclude_ops;
  int64_t clustering_fuel = INT64_MAX;
  bool clustering_debug = false;

  // Compilation.
  bool enable_lazy_compilation = true;
  bool async_compilation = false;
  bool always_defer_compilation = false;
  int64_t max_hot_sizes = 4;
  std::string persistent_cache_directory;
  int64_t cache_max_entries = 1024;
  int64_t cache_max_bytes = int64_t{1} << 30;

  // Running.
  bool check_cluster_input_numerics = false;
  bool check_cluster_output_numerics = false;
};

// An error names the flag that is unknown or has a bad value.
absl::StatusOr<Flags> ParseFlags(absl::string_view text);

// Parses TF_XLA_FLAGS as it is now. Text that doesn't start with a dash names a file of flags.
absl::StatusOr<Flags> FlagsFromEnvironment();

}  // namespace jit

#endif  // HLOX_JIT_FLAGS_H_
