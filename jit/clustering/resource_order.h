// Nodes run in the order in which they are listed, and clustering changes that order. This finds
// the part of it that must be kept.

#ifndef HLOX_JIT_CLUSTERING_RESOURCE_ORDER_H_
#define HLOX_JIT_CLUSTERING_RESOURCE_ORDER_H_

#include <vector>

#include "framework/core/graph.h"

namespace jit {

// For each node, earlier nodes that must stay before it. No write of a variable passes another use
// of it, nor a node with some other effect, such as Assert or PyFunc. Those keep their order too.
std::vector<std::vector<int>> FindResourceOrder(const hlox::Graph& graph,
                                                const std::vector<bool>& has_other_effect);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_RESOURCE_ORDER_H_
