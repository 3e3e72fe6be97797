// A cluster runs whole or not at all, so its nodes must be on the same branches of every Switch.

#ifndef HLOX_JIT_CLUSTERING_DEADNESS_ANALYSIS_H_
#define HLOX_JIT_CLUSTERING_DEADNESS_ANALYSIS_H_

#include <vector>

#include "framework/core/graph.h"

namespace jit {

// A number for each node. Two with the same number either both run, or are both skipped.
std::vector<int> FindBranches(const hlox::Graph& graph);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_DEADNESS_ANALYSIS_H_
