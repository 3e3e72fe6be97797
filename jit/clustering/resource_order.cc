#include "jit/clustering/resource_order.h"

#include <map>
#include <string>

#include "absl/algorithm/container.h"

namespace jit {
namespace {

constexpr absl::string_view kReads[] = {"ReadVariableOp", "ResourceGather", "VariableShape",
                                        "VarIsInitializedOp"};

bool IsHandle(hlox::DataType type) { return type == hlox::DataType::kResource; }

// A number for the variable of each node that gives a handle. If some handle could be any
// variable's, such as a function's argument, all count as one.
std::vector<int> IdentifyVariables(const hlox::Graph& graph) {
  std::vector<int> variables(graph.nodes.size());
  std::map<std::string, int> by_name;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const hlox::Node& node = graph.nodes[i];
    if (node.op == "VarHandleOp") {
      const std::string name = node.AttrOr("shared_name", std::string());
      variables[i] = by_name.emplace(name.empty() ? node.name : name, by_name.size()).first->second;
      continue;
    }
    for (hlox::Output input : node.inputs) {
      if (!IsHandle(graph.TypeOf(input))) continue;
      const std::string& source = graph.nodes[input.node].op;
      if (source != "VarHandleOp" && source != "Identity")
        return std::vector<int>(variables.size());
      variables[i] = variables[input.node];
    }
  }
  return variables;
}

struct Uses {
  int write = -1;
  std::vector<int> reads;  // Since that write.
};

}  // namespace

std::vector<std::vector<int>> FindResourceOrder(const hlox::Graph& graph,
                                                const std::vector<bool>& has_other_effect) {
  const std::vector<int> variables = IdentifyVariables(graph);
  std::map<int, Uses> uses;
  int last_effect = -1;
  std::vector<int> writes_since_effect;
  std::vector<std::vector<int>> earlier(graph.nodes.size());
  for (int i = 0, count = graph.nodes.size(); i < count; ++i) {
    const hlox::Node& node = graph.nodes[i];
    const auto follow = [&](int other) {
      if (other >= 0 && other != i) earlier[i].push_back(other);
    };
    bool writes = false;
    for (hlox::Output input : node.inputs) {
      if (!IsHandle(graph.TypeOf(input)) || node.op == "Identity" || node.op == "_Retval") continue;
      Uses& use = uses[variables[input.node]];
      follow(use.write);
      writes = !absl::c_linear_search(kReads, node.op);
      if (writes) {
        absl::c_for_each(use.reads, follow);
        use = {i, {}};
      } else {
        use.reads.push_back(i);
      }
    }
    if (writes || has_other_effect[i]) follow(last_effect);
    if (has_other_effect[i]) {
      absl::c_for_each(std::exchange(writes_since_effect, {}), follow);
      last_effect = i;
    } else if (writes) {
      writes_since_effect.push_back(i);
    }
  }
  return earlier;
}

}  // namespace jit
