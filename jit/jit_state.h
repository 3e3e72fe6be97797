// What a session's passes and kernels share: its flags, its cache, and what explain() reports.

#ifndef HLOX_JIT_JIT_STATE_H_
#define HLOX_JIT_JIT_STATE_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "framework/core/runtime.h"
#include "jit/flags.h"
#include "jit/kernels/xla_function.h"

namespace jit {

// What marking made of one graph or function.
struct ClusteringRecord {
  struct Node {
    std::string name;
    std::string op;
    std::vector<int> inputs;  // Indices of nodes, control inputs included.
    std::string cluster;
    std::string reason;  // Why it is in none. Empty for arguments, results and constants.
  };

  std::string name;
  std::vector<Node> nodes;
  int64_t microseconds = 0;
};

class JitState {
 public:
  // The first call for a runtime reads TF_XLA_FLAGS.
  static absl::StatusOr<std::shared_ptr<JitState>> Of(hlox::Runtime& runtime);

  JitState(Flags flags, hlox::FunctionLibrary& library);

  const Flags& flags() const { return flags_; }
  XlaCompilationCache& cache() { return *cache_; }

  // It asks the compiler once for each kind of node. The facts last as long as this does.
  absl::StatusOr<const NodeFacts*> Facts(const hlox::Node& node,
                                         const std::vector<hlox::DataType>& input_types);

  // A library function whose first arguments are constants.
  absl::StatusOr<std::shared_ptr<XlaFunction>> Function(const std::string& name, int num_arguments,
                                                        int num_constants, Rules rules);
  // A function of one node, which all nodes like it share.
  std::shared_ptr<XlaFunction> SingleOp(const hlox::Node& node,
                                        const std::vector<hlox::DataType>& input_types,
                                        const NodeFacts& facts);

  // Returns false once --tf_xla_clustering_fuel has run out.
  bool ConsumeFuel() { return fuel_-- > 0; }

  void Record(ClusteringRecord record);
  std::vector<std::shared_ptr<const ClusteringRecord>> clusterings();
  std::vector<std::shared_ptr<XlaFunction>> functions();
  std::vector<std::shared_ptr<XlaFunction>> single_ops();

 private:
  using Functions = std::map<std::string, std::shared_ptr<XlaFunction>>;

  std::vector<std::shared_ptr<XlaFunction>> Values(const Functions& functions);

  const Flags flags_;
  hlox::FunctionLibrary& library_;
  const std::shared_ptr<XlaCompilationCache> cache_;
  std::atomic<int64_t> fuel_;

  std::mutex mutex_;
  std::unordered_map<std::string, NodeFacts> facts_;
  Functions functions_;
  Functions single_ops_;
  std::vector<std::shared_ptr<const ClusteringRecord>> clusterings_;
};

}  // namespace jit

#endif  // HLOX_JIT_JIT_STATE_H_
