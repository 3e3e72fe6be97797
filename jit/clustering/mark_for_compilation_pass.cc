// Each candidate starts as a cluster of its own, and neighbours are merged until no more can be.
// What must stay apart or in order is an edge of the cycle detector's graph.

#include <chrono>
#include <cstdio>

#include "absl/algorithm/container.h"
#include "jit/clustering/compilability_check.h"
#include "jit/clustering/deadness_analysis.h"
#include "jit/clustering/graph_cycles.h"
#include "jit/clustering/resource_order.h"
#include "jit/clustering/segment_counts.h"
#include "jit/common.h"
#include "jit/compilation_passes.h"
#include "jit/xla_activity_listener.h"
#include "jit/xla_cluster_util.h"
#include "profiler/lib/traceme.h"

namespace jit {
namespace {

using Groups = std::vector<std::vector<int>>;

constexpr absl::string_view kFreeOps[] = {"Const", "Identity", "IdentityN", "NoOp"};
constexpr absl::string_view kVariableQueries[] = {"ReadVariableOp", "VariableShape",
                                                  "VarIsInitializedOp"};

class Merger {
 public:
  Merger(const hlox::Graph& graph, const Candidates& candidates, int64_t max_size)
      : graph_(graph), candidates_(candidates), max_size_(max_size) {
    const std::vector<int> branches = FindBranches(graph);
    const Groups boundaries = FindConstantBoundaries(graph, candidates.facts);
    neighbours_ = FindResourceOrder(graph, candidates.has_other_effect);
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const hlox::Node& node = graph.nodes[i];
      std::vector<int>& earlier = neighbours_[i];
      for (hlox::Output input : node.inputs) earlier.push_back(input.node);
      earlier.insert(earlier.end(), node.control_inputs.begin(), node.control_inputs.end());

      std::vector<int> predecessors;
      for (int other : earlier) predecessors.push_back(vertex_of_[other]);
      // A vertex that never merges, on a second path, keeps two nodes apart.
      for (int source : boundaries[i])
        predecessors.push_back(cycles_.AddVertex({vertex_of_[source]}));
      vertex_of_.push_back(cycles_.AddVertex(predecessors));
      clusters_.resize(vertex_of_[i] + 1);
      clusters_.back() = {1, branches[i], node.FindAttr<std::string>(kXlaScopeAttr)};
    }
  }

  // The nodes of each cluster, and each other node alone, in an order in which they can run.
  Groups Merge() {
    for (bool changed = true; changed;) {
      changed = false;
      for (size_t node = 0; node < neighbours_.size(); ++node) {
        if (!MayMerge(node)) continue;
        for (int other : neighbours_[node]) changed |= MayMerge(other) && TryMerge(other, node);
      }
    }
    Groups members(clusters_.size()), ordered;
    for (size_t i = 0; i < vertex_of_.size(); ++i)
      members[cycles_.Find(vertex_of_[i])].push_back(i);
    for (int vertex : cycles_.TopologicalOrder()) {
      if (!members[vertex].empty()) ordered.push_back(std::move(members[vertex]));
    }
    return ordered;
  }

 private:
  struct Cluster {
    int64_t size = 0;
    int branch = 0;
    const std::string* scope = nullptr;
  };

  bool MayMerge(int node) const {
    return candidates_.facts[node] != nullptr && !MustCompile(graph_.nodes[node]);
  }

  bool TryMerge(int first_node, int second_node) {
    const int first = cycles_.Find(vertex_of_[first_node]);
    const int second = cycles_.Find(vertex_of_[second_node]);
    const Cluster a = clusters_[first], b = clusters_[second];
    if (first == second || a.branch != b.branch || a.size + b.size > max_size_ ||
        (a.scope != nullptr && b.scope != nullptr && *a.scope != *b.scope) ||
        !cycles_.Merge(first, second)) {
      return false;
    }
    clusters_[cycles_.Find(first)] = {a.size + b.size, a.branch, a.scope ? a.scope : b.scope};
    return true;
  }

  const hlox::Graph& graph_;
  const Candidates& candidates_;
  const int64_t max_size_;
  GraphCycles cycles_;
  Groups neighbours_;  // The earlier ones of each node.
  std::vector<int> vertex_of_;
  std::vector<Cluster> clusters_;  // By vertex.
};

// A list that entered or left a cluster would be copied whole, in a loop perhaps on every turn. So
// the nodes that pass a list along are in one cluster, or in none. Returns whether any was
// excluded.
bool ExcludeSplitLists(const hlox::Graph& graph, const std::vector<int>& group_of, bool exclude_all,
                       Candidates& candidates) {
  Groups linked(graph.nodes.size());
  std::vector<int> split;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (hlox::Output input : graph.nodes[i].inputs) {
      if (graph.TypeOf(input) != hlox::DataType::kVariant) continue;
      linked[i].push_back(input.node);
      linked[input.node].push_back(i);
      if (exclude_all || group_of[i] != group_of[input.node]) split.push_back(i);
    }
  }
  bool changed = false;
  while (!split.empty()) {
    const int node = split.back();
    split.pop_back();
    if (candidates.facts[node] != nullptr && !MustCompile(graph.nodes[node])) {
      candidates.Exclude(node, "its tensor list is also used outside its cluster");
      changed = true;
    }
    for (int other : std::exchange(linked[node], {})) split.push_back(other);
  }
  return changed;
}

Groups FindGroups(const hlox::Graph& graph, const Flags& flags, Candidates& candidates) {
  constexpr int kRoundsThatSpareLists = 3;
  // Lists that reach a node which is out already are found without merging anything.
  std::vector<int> group_of(graph.nodes.size());
  for (size_t i = 0; i < group_of.size(); ++i) group_of[i] = candidates.facts[i] != nullptr;
  ExcludeSplitLists(graph, group_of, /*exclude_all=*/false, candidates);
  for (int round = 0;; ++round) {
    Groups groups = Merger(graph, candidates, flags.max_cluster_size).Merge();
    for (size_t i = 0; i < groups.size(); ++i) {
      for (int node : groups[i]) group_of[node] = i;
    }
    if (!ExcludeSplitLists(graph, group_of, round == kRoundsThatSpareLists, candidates))
      return groups;
  }
}

bool TouchesSharding(const hlox::Graph& graph, const hlox::Node& node) {
  return HasSharding(node) || absl::c_any_of(node.inputs, [&](hlox::Output input) {
           return HasSharding(graph.nodes[input.node]);
         });
}

// Empty if the group is worth compiling.
std::string WhyTooSmall(const hlox::Graph& graph, const std::vector<int>& group, int64_t min_size) {
  int size = 0;
  bool is_sharded = false, only_reads = true;
  for (int index : group) {
    const hlox::Node& node = graph.nodes[index];
    if (node.AttrOr(kXlaCompileAttr, false) || !node.Callees().empty()) return "";
    const bool is_free = absl::c_linear_search(kFreeOps, node.op);
    size += !is_free;
    is_sharded |= TouchesSharding(graph, node);
    only_reads &= is_free || absl::c_linear_search(kVariableQueries, node.op);
  }
  if (is_sharded && !only_reads) return "";  // Only compiled code runs on several devices.
  if (size == 0) return "it computes nothing, and joins no cluster";
  if (size >= min_size) return "";
  return absl::StrCat("its cluster would have ", size, size == 1 ? " op" : " ops",
                      ", and --tf_xla_min_cluster_size is ", min_size);
}

void Reorder(hlox::Graph& graph, const Groups& groups) {
  std::vector<int> new_index(graph.nodes.size());
  std::vector<hlox::Node> nodes;
  nodes.reserve(graph.nodes.size());
  for (const std::vector<int>& group : groups) {
    for (int index : group) {
      new_index[index] = nodes.size();
      Renumber(nodes.emplace_back(std::move(graph.nodes[index])), new_index);
    }
  }
  graph.nodes = std::move(nodes);
}

ClusteringRecord MakeRecord(const hlox::Function& function, std::vector<std::string> reasons) {
  ClusteringRecord record{function.name, {}};
  record.nodes.reserve(reasons.size());
  for (const hlox::Node& node : function.graph.nodes) {
    std::vector<int> inputs = node.control_inputs;
    for (hlox::Output input : node.inputs) inputs.push_back(input.node);
    const std::string* cluster = ClusterOf(node);
    record.nodes.push_back({node.name, node.op, std::move(inputs), cluster ? *cluster : "",
                            std::move(reasons[record.nodes.size()])});
  }
  return record;
}

XlaAutoClusteringSummary Summarize(const ClusteringRecord& record) {
  XlaAutoClusteringSummary summary;
  std::map<std::string, XlaAutoClusteringSummary::Cluster> clusters;
  for (const ClusteringRecord::Node& node : record.nodes) {
    if (!node.cluster.empty()) {
      XlaAutoClusteringSummary::Cluster& cluster = clusters[node.cluster];
      cluster.name = node.cluster;
      ++cluster.size;
      ++cluster.op_histogram[node.op];
      ++summary.clustered_node_count;
    } else if (!node.reason.empty()) {
      ++summary.unclustered_op_histogram[node.op];
      ++summary.unclustered_node_count;
    }
  }
  for (auto& [name, cluster] : clusters) summary.clusters.push_back(std::move(cluster));
  return summary;
}

void Report(const ClusteringRecord& record, const Flags& flags,
            const hlox::SessionOptions& options) {
  for (const ClusteringRecord::Node& node : record.nodes) {
    if (!flags.clustering_debug || (node.cluster.empty() && node.reason.empty())) continue;
    std::fprintf(stderr, "%s: %s (%s): %s%s\n", record.name.c_str(), node.name.c_str(),
                 node.op.c_str(), node.cluster.c_str(), node.reason.c_str());
  }
  if (XlaActivityListeners().empty()) return;
  const int level = flags.auto_jit != 0 ? flags.auto_jit : options.auto_jit ? 1 : -1;
  BroadcastXlaActivity(XlaAutoClusteringActivity{level, flags.cpu_global_jit, Summarize(record)});
}

}  // namespace

absl::Status MarkForCompilation(hlox::Function& function, hlox::Runtime& runtime) {
  profiler::TraceMe trace("MarkForCompilation");
  const auto start = std::chrono::steady_clock::now();
  hlox::Graph& graph = function.graph;
  for (hlox::Node& node : graph.nodes) {  // An imported graph may have been clustered before.
    node.attrs.erase(kXlaClusterAttr);
    node.attrs.erase(kXlaNumConstantArgsAttr);
  }
  SeparateSegmentCounts(graph);
  HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(runtime));
  HLOX_ASSIGN_OR_RETURN(Candidates candidates, FindCandidates(graph, runtime, *state));
  const Groups groups = FindGroups(graph, state->flags(), candidates);

  bool clustered = false;
  for (const std::vector<int>& group : groups) {
    if (candidates.facts[group[0]] == nullptr) continue;
    const std::string reason = WhyTooSmall(graph, group, state->flags().min_cluster_size);
    if (!reason.empty()) {
      for (int node : group) candidates.Exclude(node, reason);
      continue;
    }
    const std::string name = runtime.library().UniqueName("cluster_");
    for (int node : group) graph.nodes[node].attrs[kXlaClusterAttr] = {name};
    clustered = true;
  }

  ClusteringRecord record = MakeRecord(function, std::move(candidates.reasons));
  if (clustered) Reorder(graph, groups);
  record.microseconds = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  Report(record, state->flags(), runtime.options());
  state->Record(std::move(record));
  return absl::OkStatus();
}

}  // namespace jit
