#include "jit/clustering/segment_counts.h"

#include "absl/algorithm/container.h"
#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

// The last input of each is its ids.
constexpr absl::string_view kSegmentOps[] = {
    "SegmentSum",  "SegmentProd",      "SegmentMax",        "SegmentMin",
    "SegmentMean", "SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"};

bool IsSegmentOp(const hlox::Node& node) {
  return absl::c_linear_search(kSegmentOps, node.op) && !node.inputs.empty();
}

}  // namespace

void SeparateSegmentCounts(hlox::Graph& graph) {
  if (absl::c_none_of(graph.nodes, IsSegmentOp)) return;
  std::vector<int> new_index;
  for (hlox::Node& node : std::exchange(graph.nodes, {})) {
    Renumber(node, new_index);
    if (IsSegmentOp(node) && graph.nodes[node.inputs.back().node].op != "Const") {
      const hlox::Output ids = node.inputs.back();
      hlox::Node count{node.name + "/count", "_SegmentCount", {ids}, {hlox::DataType::kInt64}};
      count.attrs["T"].value = graph.TypeOf(ids);
      count.control_inputs = node.control_inputs;
      node.op = "_Counted" + node.op;
      node.inputs.push_back({graph.Add(std::move(count)), 0});
    }
    new_index.push_back(graph.Add(std::move(node)));
  }
}

}  // namespace jit
