// Small facts about nodes and clusters that several passes need.

#ifndef HLOX_JIT_XLA_CLUSTER_UTIL_H_
#define HLOX_JIT_XLA_CLUSTER_UTIL_H_

#include <string>
#include <vector>

#include "framework/core/graph.h"

namespace jit {

// Null for a node in no cluster.
const std::string* ClusterOf(const hlox::Node& node);

// Whether the node is a constant that each cluster which reads it gets a copy of. Such a node
// belongs to no cluster, so sharing it never joins or separates any.
bool IsCopiedIntoClusters(const hlox::Node& node);

bool MustCompile(const hlox::Node& node);

// Whether the node is a sharding op, or is annotated as anything but replicated.
bool HasSharding(const hlox::Node& node);

// Bytes that are equal for nodes with the same op, types and attributes, a Const's value aside.
std::string Fingerprint(const hlox::Node& node, const std::vector<hlox::DataType>& input_types);

std::vector<hlox::DataType> InputTypes(const hlox::Graph& graph, const hlox::Node& node);
hlox::AttrValue TypeList(absl::Span<const hlox::DataType> types);

// Points the node's edges at `new_index[old]`.
void Renumber(hlox::Node& node, const std::vector<int>& new_index);

// The masks in its kVaryingDimsAttr.
std::vector<uint64_t> VaryingDims(const hlox::Node& node);

}  // namespace jit

#endif  // HLOX_JIT_XLA_CLUSTER_UTIL_H_
