// The CUDA graphs of one run of steps. A graph holds addresses, so there is one for each set of
// addresses that keeps coming back, as those of a loop or of a repeated call do.

#ifndef HLOX_XLA_PJRT_GPU_GRAPH_CACHE_H_
#define HLOX_XLA_PJRT_GPU_GRAPH_CACHE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "xla/pjrt/gpu/driver_api.h"

namespace xla::gpu {

// Not for two threads at once. The device's context must be current, also when it is destroyed.
class GraphCache {
 public:
  GraphCache() = default;
  GraphCache(const GraphCache&) = delete;
  ~GraphCache();

  // Puts on `stream` the work that `issue` would, by calling it or by launching a graph of it.
  // Graphs are recorded on `spare`, which nothing else uses.
  absl::Status Run(absl::Span<const CUdeviceptr> addresses, CUstream stream, CUstream spare,
                   absl::FunctionRef<absl::Status(CUstream)> issue);

 private:
  struct Entry {
    std::vector<CUdeviceptr> addresses;
    int64_t uses = 0;
    CUgraphExec graph = nullptr;
  };

  Entry& Find(absl::Span<const CUdeviceptr> addresses);

  std::vector<Entry> entries_;  // The most recently used is first.
  int64_t uses_before_recording_ = 2;
  bool refused_ = false;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_GRAPH_CACHE_H_
