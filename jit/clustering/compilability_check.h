// Which nodes may be clustered, before anything is known of their neighbours.

#ifndef HLOX_JIT_CLUSTERING_COMPILABILITY_CHECK_H_
#define HLOX_JIT_CLUSTERING_COMPILABILITY_CHECK_H_

#include <string>
#include <vector>

#include "jit/clustering/const_analysis.h"
#include "jit/jit_state.h"

namespace jit {

// Each has an entry for each node.
struct Candidates {
  GraphFacts facts;                    // Null for a node that stays out.
  std::vector<std::string> reasons;    // Why it does. Empty for arguments, results and constants.
  std::vector<bool> has_other_effect;  // Than on variables.

  void Exclude(int node, std::string reason) {
    facts[node] = nullptr;
    reasons[node] = std::move(reason);
  }
};

// Empty if auto-clustering is on.
std::string WhyAutoClusteringIsOff(const Flags& flags, const hlox::SessionOptions& options);

absl::StatusOr<Candidates> FindCandidates(const hlox::Graph& graph, hlox::Runtime& runtime,
                                          JitState& state);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_COMPILABILITY_CHECK_H_
