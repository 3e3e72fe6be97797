#include "jit/clustering/deadness_analysis.h"

#include <map>
#include <set>
#include <tuple>

#include "absl/algorithm/container.h"

namespace jit {
namespace {

// A predicate's node and output, and the value that it must have. A Merge that isn't understood is
// a predicate of its own, with output -1.
using Test = std::tuple<int, int, int>;
using Condition = std::set<Test>;  // All of them.

// When a Merge runs, if that is simple to say.
std::optional<Condition> Either(const Condition& a, const Condition& b) {
  std::vector<Test> different;
  absl::c_set_symmetric_difference(a, b, std::back_inserter(different));
  Condition common;
  absl::c_set_intersection(a, b, std::inserter(common, common.end()));
  if (common == a || common == b) return common;
  const bool opposite = different.size() == 2 &&
                        std::get<0>(different[0]) == std::get<0>(different[1]) &&
                        std::get<1>(different[0]) == std::get<1>(different[1]);
  return opposite ? std::optional(common) : std::nullopt;
}

}  // namespace

std::vector<int> FindBranches(const hlox::Graph& graph) {
  std::vector<int> branches(graph.nodes.size());
  if (absl::c_none_of(graph.nodes, [](const hlox::Node& node) { return node.op == "Switch"; })) {
    return branches;
  }
  std::map<Condition, int> numbers;
  std::vector<const Condition*> conditions(graph.nodes.size());
  const auto condition_of = [&](hlox::Output output) {
    Condition condition = *conditions[output.node];
    if (const hlox::Node& node = graph.nodes[output.node]; node.op == "Switch") {
      condition.emplace(node.inputs.back().node, node.inputs.back().number, output.number);
    }
    return condition;
  };
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const hlox::Node& node = graph.nodes[i];
    Condition condition;
    if (node.op == "Merge" || node.op == "_XlaMerge") {
      std::optional<Condition> either;
      if (node.inputs.size() == 2 && node.control_inputs.empty()) {
        either = Either(condition_of(node.inputs[0]), condition_of(node.inputs[1]));
      }
      condition = either.value_or(Condition{{i, -1, 0}});
    } else {
      for (hlox::Output input : node.inputs) condition.merge(condition_of(input));
      for (int control : node.control_inputs) condition.merge(Condition(*conditions[control]));
    }
    const auto entry = numbers.emplace(std::move(condition), numbers.size()).first;
    conditions[i] = &entry->first;
    branches[i] = entry->second;
  }
  return branches;
}

}  // namespace jit
