#include "jit/clustering/compilability_check.h"

#include "absl/algorithm/container.h"
#include "jit/common.h"
#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

// What the user has ruled out, in a node or in the functions that it calls.
class Vetoes {
 public:
  Vetoes(const Flags& flags, const hlox::FunctionLibrary& library)
      : flags_(flags), library_(library) {}

  absl::StatusOr<std::string> Find(const hlox::Node& node) {
    if (std::string reason = OfNode(node); !reason.empty()) return reason;
    for (const std::string& callee : node.Callees()) {
      const auto [entry, is_new] = by_function_.try_emplace(callee);
      if (is_new) {
        HLOX_ASSIGN_OR_RETURN(const FunctionClosure functions,
                              CollectFunctions({callee}, library_));
        entry->second = OfFunctions(functions);
      }
      if (!entry->second.empty()) return entry->second;
    }
    return "";
  }

 private:
  std::string OfNode(const hlox::Node& node) const {
    if (!node.AttrOr(kXlaCompileAttr, true)) return "it is marked not to be compiled";
    if (absl::c_linear_search(flags_.cluster_exclude_ops, node.op)) {
      return "--tf_xla_cluster_exclude_ops lists it";
    }
    const std::vector<std::string>& allowed = flags_.ops_to_cluster;
    if (!allowed.empty() && !absl::c_linear_search(allowed, node.op) &&
        !absl::c_linear_search(allowed, "FUSIBLE")) {
      return "--tf_xla_ops_to_cluster doesn't list it";
    }
    if (node.AttrOr<int64_t>("seed", 0) != 0 || node.AttrOr<int64_t>("seed2", 0) != 0) {
      return "compiled code would ignore its random seed";
    }
    return "";
  }

  std::string OfFunctions(const FunctionClosure& functions) const {
    for (const hlox::Function& function : functions) {
      for (const hlox::Node& node : function.graph.nodes) {
        if (node.op == "_Arg" || node.op == "_Retval" || node.op == "Const") continue;
        if (const std::string reason = OfNode(node); !reason.empty()) {
          return absl::StrCat("in the function '", function.name, "', node '", node.name, "' (",
                              node.op, "): ", reason);
        }
      }
    }
    return "";
  }

  const Flags& flags_;
  const hlox::FunctionLibrary& library_;
  std::map<std::string, std::string> by_function_;
};

bool IsRequested(const hlox::Node& node) {
  return node.AttrOr(kXlaCompileAttr, false) || MustCompile(node);
}

}  // namespace

std::string WhyAutoClusteringIsOff(const Flags& flags, const hlox::SessionOptions& options) {
  if (flags.auto_jit < 0) return "--tf_xla_auto_jit is -1";
  if (!flags.cpu_global_jit) return "--tf_xla_cpu_global_jit is false";
  if (flags.auto_jit == 0 && !options.auto_jit) return "the session has auto_jit=False";
  return "";
}

absl::StatusOr<Candidates> FindCandidates(const hlox::Graph& graph, hlox::Runtime& runtime,
                                          JitState& state) {
  const int count = graph.nodes.size();
  Candidates found{GraphFacts(count), std::vector<std::string>(count), std::vector<bool>(count)};
  const std::string off = WhyAutoClusteringIsOff(state.flags(), runtime.options());
  const bool clusters_any = off.empty() || absl::c_any_of(graph.nodes, IsRequested);
  Vetoes vetoes(state.flags(), runtime.library());
  for (int i = 0; i < count; ++i) {
    const hlox::Node& node = graph.nodes[i];
    if (node.op == "_Arg" || node.op == "_Retval" || IsCopiedIntoClusters(node)) continue;
    std::string& reason = found.reasons[i];
    if (!clusters_any) {
      reason = off;
      continue;
    }
    HLOX_ASSIGN_OR_RETURN(const NodeFacts* facts, state.Facts(node, InputTypes(graph, node)));
    found.has_other_effect[i] =
        facts->stateful && !facts->obstacle.empty() && node.op != "VarHandleOp";
    if (MustCompile(node)) {
      found.facts[i] = facts;
      continue;
    }
    if (!off.empty() && !IsRequested(node)) {
      reason = off;
    } else if (!facts->obstacle.empty()) {
      reason = facts->obstacle;
    } else if (node.op == "Const" && node.control_inputs.empty()) {
      reason = "a constant this large is passed as an argument";
    } else {
      HLOX_ASSIGN_OR_RETURN(reason, vetoes.Find(node));
    }
    if (reason.empty() && !state.ConsumeFuel()) reason = "--tf_xla_clustering_fuel ran out";
    if (reason.empty()) found.facts[i] = facts;
  }
  return found;
}

}  // namespace jit
