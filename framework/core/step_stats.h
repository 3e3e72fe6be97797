// The time and memory of each node of one run.

#ifndef HLOX_FRAMEWORK_CORE_STEP_STATS_H_
#define HLOX_FRAMEWORK_CORE_STEP_STATS_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "framework/core/op_kernel.h"

namespace hlox {

// A node that ran several times, as those of a loop do, has one entry with the totals.
struct NodeStats {
  std::string scope;  // The names of the nodes that called its function, each with a "/".
  std::string name;
  std::string op;
  int64_t runs = 0;
  int64_t start_ns = 0;         // Of its first run, since the epoch.
  int64_t nanoseconds = 0;      // Without that of the nodes that it called.
  int64_t allocated_bytes = 0;  // Its outputs that are new memory, and its temporaries.
  int64_t peak_bytes = 0;       // The most of that in one run.
  std::vector<std::pair<DataType, Dims>> outputs = {};  // Those of its last run.
  std::string program = {};                             // The compiled one that it ran, if any.
};

class StepStats {
 public:
  // `function` holds the node, which `compute` runs in `context`.
  absl::Status Measure(const Function& function, const Node& node, const OpKernelContext& context,
                       absl::FunctionRef<absl::Status()> compute);

  // For the kernel that is running.
  void NoteProgram(const std::string& name, int64_t temporary_bytes) {
    nodes_[current_.index].program = name;
    current_.temporary_bytes += temporary_bytes;
  }

  const std::vector<NodeStats>& nodes() const { return nodes_; }

 private:
  struct Running {
    int index = -1;
    int64_t callees_ns = 0;
    int64_t temporary_bytes = 0;
    bool has_callees = false;
  };

  int IndexOf(const Function& function, const Node& node);

  std::vector<NodeStats> nodes_;
  std::map<std::pair<int, const Node*>, int> indices_;  // By the caller's index.
  Running current_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_STEP_STATS_H_
