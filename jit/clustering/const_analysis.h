// Finds the values that the compiler must know, such as the shape that a Reshape takes.

#ifndef HLOX_JIT_CLUSTERING_CONST_ANALYSIS_H_
#define HLOX_JIT_CLUSTERING_CONST_ANALYSIS_H_

#include <vector>

#include "framework/core/graph.h"
#include "jit/tf2xla/xla_compiler.h"

namespace jit {

// For each node. Null for one that won't be compiled.
using GraphFacts = std::vector<const NodeFacts*>;

// For each node, the nodes that must be in an earlier cluster: they compute from data a value that
// it needs at compile time. Cheap arithmetic on such a value may stay with the node.
std::vector<std::vector<int>> FindConstantBoundaries(const hlox::Graph& graph,
                                                     const GraphFacts& facts);

// For each node of a cluster's function, whether its value is needed at compile time.
std::vector<bool> FindCompileTimeConstants(const hlox::Graph& graph, const GraphFacts& facts);

}  // namespace jit

#endif  // HLOX_JIT_CLUSTERING_CONST_ANALYSIS_H_
