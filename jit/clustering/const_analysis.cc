#include "jit/clustering/const_analysis.h"

#include "absl/algorithm/container.h"

namespace jit {
namespace {

// Ops whose inputs are no larger than their output, so keying the cache on those costs no more.
constexpr absl::string_view kShapeArithmetic[] = {"Identity",   "Pack",    "ConcatV2", "Cast",
                                                  "ExpandDims", "Squeeze", "Reshape",  "Add",
                                                  "AddV2",      "Sub",     "Mul",      "Neg"};

bool IsShapeArithmetic(const hlox::Graph& graph, const hlox::Node& node) {
  return absl::c_linear_search(kShapeArithmetic, node.op) &&
         absl::c_all_of(node.inputs, [&](hlox::Output input) {
           const hlox::DataType type = graph.TypeOf(input);
           return type == hlox::DataType::kInt32 || type == hlox::DataType::kInt64;
         });
}

// The nodes whose values it takes to compile `node`, or else to know its own value.
std::vector<int> NeededInputs(const hlox::Node& node, const NodeFacts& facts, bool for_value) {
  std::vector<int> needed;
  if (!for_value) {
    for (int i : facts.constant_inputs) needed.push_back(node.inputs[i].node);
    return needed;
  }
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!absl::c_binary_search(facts.shape_inputs, i)) needed.push_back(node.inputs[i].node);
  }
  return needed;
}

// Whether each node's value follows from constants and shapes alone.
std::vector<bool> FindStaticNodes(const hlox::Graph& graph, const GraphFacts& facts) {
  std::vector<bool> is_static(graph.nodes.size());
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (facts[i] == nullptr) {
      is_static[i] = graph.nodes[i].op == "Const";
      continue;
    }
    const std::vector<int> inputs = NeededInputs(graph.nodes[i], *facts[i], /*for_value=*/true);
    is_static[i] = facts[i]->stateful ? inputs.empty() && !facts[i]->shape_inputs.empty()
                                      : absl::c_all_of(inputs, [&](int n) { return is_static[n]; });
  }
  return is_static;
}

}  // namespace

std::vector<std::vector<int>> FindConstantBoundaries(const hlox::Graph& graph,
                                                     const GraphFacts& facts) {
  const std::vector<bool> is_static = FindStaticNodes(graph, facts);
  std::vector<bool> needed(graph.nodes.size());
  std::vector<std::vector<int>> boundaries(graph.nodes.size());
  for (int i = graph.nodes.size() - 1; i >= 0; --i) {
    if (facts[i] == nullptr) continue;
    for (int source : NeededInputs(graph.nodes[i], *facts[i], needed[i])) {
      if (facts[source] == nullptr || is_static[source]) continue;
      if (IsShapeArithmetic(graph, graph.nodes[source])) {
        needed[source] = true;
      } else {
        boundaries[i].push_back(source);
      }
    }
  }
  return boundaries;
}

std::vector<bool> FindCompileTimeConstants(const hlox::Graph& graph, const GraphFacts& facts) {
  std::vector<bool> needed(graph.nodes.size());
  for (int i = graph.nodes.size() - 1; i >= 0; --i) {
    if (facts[i] == nullptr) continue;
    for (int source : NeededInputs(graph.nodes[i], *facts[i], needed[i])) needed[source] = true;
  }
  return needed;
}

}  // namespace jit
