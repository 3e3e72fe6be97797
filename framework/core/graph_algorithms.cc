#include "framework/core/graph_algorithms.h"

#include <functional>
#include <queue>

#include "base/status_macros.h"

namespace hlox {
namespace {

// Visits the index of each node that `node` must run after.
template <typename NodeType, typename Visit>
void ForEachPredecessor(NodeType& node, Visit visit) {
  for (auto& input : node.inputs) visit(input.node);
  for (auto& control : node.control_inputs) visit(control);
}

// Keeps the nodes that `order` lists, in that order.
void Reorder(Graph& graph, const std::vector<int>& order) {
  std::vector<int> positions(graph.nodes.size());
  for (size_t i = 0; i < order.size(); ++i) positions[order[i]] = i;
  std::vector<Node> nodes;
  nodes.reserve(order.size());
  for (int index : order) {
    nodes.push_back(std::move(graph.nodes[index]));
    ForEachPredecessor(nodes.back(), [&](int& source) { source = positions[source]; });
  }
  graph.nodes = std::move(nodes);
}

// A node on a cycle, given how many inputs each node still waits for.
int FindNodeOnCycle(const Graph& graph, const std::vector<int>& waiting) {
  int index = 0;
  while (waiting[index] == 0) ++index;
  for (std::vector<bool> seen(waiting.size()); !seen[index];) {
    seen[index] = true;
    ForEachPredecessor(graph.nodes[index], [&](int source) {
      if (waiting[source] > 0) index = source;
    });
  }
  return index;
}

}  // namespace

absl::Status CheckEdges(const Graph& graph, int index) {
  const Node& node = graph.nodes[index];
  bool sorted = true;
  ForEachPredecessor(node, [&](int source) { sorted &= source >= 0 && source < index; });
  if (!sorted) return InvalidArgument("node '", node.name, "' is not after all of its inputs");
  for (const Output& input : node.inputs) {
    const Node& source = graph.nodes[input.node];
    if (static_cast<size_t>(input.number) >= source.output_types.size()) {
      return InvalidArgument("node '", node.name, "' reads output ", input.number, " of '",
                             source.name, "', which has ", source.output_types.size());
    }
  }
  return absl::OkStatus();
}

absl::Status SortTopologically(Graph& graph) {
  const int count = graph.nodes.size();
  std::vector<int> waiting(count);
  std::vector<std::vector<int>> successors(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < count; ++index) {
    bool in_range = true;
    ForEachPredecessor(graph.nodes[index], [&](int source) {
      in_range &= source >= 0 && source < count;
      if (in_range) successors[source].push_back(index);
      ++waiting[index];
    });
    if (!in_range) return CheckEdges(graph, index);
    if (waiting[index] == 0) ready.push(index);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (int successor : successors[order.back()]) {
      if (--waiting[successor] == 0) ready.push(successor);
    }
  }
  if (order.size() < graph.nodes.size()) {
    return InvalidArgument("the graph has a cycle through node '",
                           graph.nodes[FindNodeOnCycle(graph, waiting)].name, "'");
  }
  Reorder(graph, order);
  return absl::OkStatus();
}

void Prune(Graph& graph, std::vector<bool> keep) {
  const int count = graph.nodes.size();
  for (int index = count - 1; index >= 0; --index) {
    if (!keep[index]) continue;
    ForEachPredecessor(graph.nodes[index], [&](int source) { keep[source] = true; });
  }
  std::vector<int> order;
  for (int index = 0; index < count; ++index) {
    if (keep[index]) order.push_back(index);
  }
  Reorder(graph, order);
}

bool MayHaveEffects(const Graph& graph, const Node& node) {
  if (node.output_types.empty() || !node.Callees().empty()) return true;
  for (const char* op : {"CheckNumerics", "Print", "PyFunc", "_Unsupported"}) {
    if (node.op == op) return true;
  }
  for (const Output& input : node.inputs) {
    if (graph.TypeOf(input) == DataType::kResource) return true;
  }
  return false;
}

}  // namespace hlox
