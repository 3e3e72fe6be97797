// What passes and the executor do to whole graphs. None of it recurses.

#ifndef HLOX_FRAMEWORK_CORE_GRAPH_ALGORITHMS_H_
#define HLOX_FRAMEWORK_CORE_GRAPH_ALGORITHMS_H_

#include <vector>

#include "framework/core/graph.h"

namespace hlox {

// Checks that each input of the node at `index` is an output of an earlier node.
absl::Status CheckEdges(const Graph& graph, int index);

// Puts each node after its inputs, and otherwise keeps the order as far as it can. Fails on a
// cycle.
absl::Status SortTopologically(Graph& graph);

// Keeps the nodes of a sorted graph that are marked, and those that they need. Renumbers the edges.
void Prune(Graph& graph, std::vector<bool> keep);

// Whether a function must run the node even if no result needs it. It errs towards yes.
bool MayHaveEffects(const Graph& graph, const Node& node);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_GRAPH_ALGORITHMS_H_
