#include "framework/core/runtime.h"

#include "absl/strings/str_join.h"
#include "framework/core/graph_algorithms.h"
#include "framework/core/passes.h"

namespace hlox {
namespace {

// Calls nest on the thread's stack.
constexpr int kMostNestedCalls = 200;

absl::Status PruneFunction(Graph& graph) {
  std::vector<bool> keep;
  for (const Node& node : graph.nodes) {
    HLOX_RETURN_IF_ERROR(CheckEdges(graph, keep.size()));
    keep.push_back(node.op == "_Arg" || MayHaveEffects(graph, node));
  }
  Prune(graph, std::move(keep));
  return absl::OkStatus();
}

// The importer leaves an `_Unsupported` in place of each node that hlox can't run.
absl::Status CheckSupported(const Graph& graph) {
  constexpr size_t kMostNodesNamed = 8;
  std::map<std::string, std::vector<std::string>> nodes_by_fault;
  for (const Node& node : graph.nodes) {
    if (node.op != "_Unsupported") continue;
    const auto op = node.AttrOr<std::string>("op", "");
    const auto reason = node.AttrOr<std::string>("reason", "");
    nodes_by_fault[reason.empty() ? "unknown op '" + op + "'" : reason + ", for " + op].push_back(
        "'" + node.name + "'");
  }
  std::vector<std::string> faults;
  for (const auto& [fault, nodes] : nodes_by_fault) {
    const size_t named = std::min(nodes.size(), kMostNodesNamed);
    faults.push_back(fault + " in node " + absl::StrJoin(&nodes[0], &nodes[0] + named, ", "));
    if (named < nodes.size())
      absl::StrAppend(&faults.back(), " and ", nodes.size() - named, " more");
  }
  return faults.empty() ? absl::OkStatus() : InvalidArgument(absl::StrJoin(faults, "; "));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> Runtime::Prepare(Function function) {
  HLOX_RETURN_IF_ERROR(CheckSupported(function.graph));
  if (!function.skip_passes) HLOX_RETURN_IF_ERROR(RunPasses(function, *this));
  return Executor::Create(std::move(function), *this);
}

absl::StatusOr<const Executor*> Runtime::Instantiate(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto found = executors_.find(name); found != executors_.end()) {
    return found->second.get();
  }
  // Passes may take the GIL. If two threads race here, one's work is dropped.
  lock.unlock();
  const Function* function = library_.Find(name);
  if (function == nullptr) {
    return absl::NotFoundError(absl::StrCat("the library has no function '", name, "'"));
  }
  Function pruned = *function;
  HLOX_RETURN_IF_ERROR(PruneFunction(pruned.graph));
  HLOX_ASSIGN_OR_RETURN(std::unique_ptr<Executor> executor, Prepare(std::move(pruned)));
  std::lock_guard relock(mutex_);
  return executors_.try_emplace(name, std::move(executor)).first->second.get();
}

absl::Status Callee::Call(Tensors& values, Step& step) {
  const Executor* executor = executor_.load(std::memory_order_acquire);
  if (executor == nullptr) {
    HLOX_ASSIGN_OR_RETURN(executor, runtime_.Instantiate(name_));
    executor_.store(executor, std::memory_order_release);
  }
  if (step.call_depth >= kMostNestedCalls) {
    return absl::ResourceExhaustedError(
        absl::StrCat("calls of '", name_, "' nest more than ", kMostNestedCalls, " deep"));
  }
  ++step.call_depth;
  absl::Status status = executor->Run(values, step);
  --step.call_depth;
  return status;
}

}  // namespace hlox
