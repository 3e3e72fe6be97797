// Library functions that can do their work in several ways. The compiler has them timed, and keeps
// the quickest in the step's `opaque`.

#ifndef HLOX_XLA_PJRT_GPU_ALGORITHMS_H_
#define HLOX_XLA_PJRT_GPU_ALGORITHMS_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "xla/pjrt/gpu/library_call.h"

namespace xla::gpu {

class Algorithm {
 public:
  virtual ~Algorithm() = default;

  // The last buffer is the workspace. It only puts work on the stream, so a graph may record it.
  virtual absl::Status Run(CUstream stream, absl::Span<const DeviceSlice> buffers) = 0;
  // What `restore` makes it from, for the same model of card and version of the library.
  virtual absl::StatusOr<std::string> Store() const = 0;

  int64_t workspace_bytes = 0;
  double seconds = 0;  // If it has been timed.
};

using Algorithms = std::vector<std::unique_ptr<Algorithm>>;

struct TunedFunction {
  // Up to `most`, the likeliest first. None if the library can't do such a call on this card.
  absl::StatusOr<Algorithms> (*list)(DeviceResources&, const int64_t* settings, size_t most,
                                     int64_t max_workspace_bytes);
  absl::StatusOr<std::unique_ptr<Algorithm>> (*restore)(DeviceResources&, const int64_t* settings,
                                                        absl::string_view stored);
};

// It is then a library function too.
bool RegisterTunedFunction(const std::string& name, TunedFunction function);

// A call, before it has memory.
struct Trial {
  std::string function;
  std::vector<int64_t> settings;
  std::vector<int64_t> sizes;  // Of its buffers, without the workspace.
  int most_candidates;         // With 1, nothing is timed.
  int64_t max_workspace_bytes;
  // Whether to leave out those that make a number of NaN in the last buffer, as ReLU may.
  bool must_keep_nan;
};

struct Choice {
  std::string opaque;
  int64_t workspace_bytes = 0;
  double seconds = 0;  // On the slowest model, or zero if it was not timed.
};

// Chooses for each model of `Card::InUse()`. Gives nothing if one of them has no algorithm.
absl::StatusOr<std::optional<Choice>> Choose(const Trial& trial);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_ALGORITHMS_H_
