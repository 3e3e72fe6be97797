#include <map>
#include <set>

#include "absl/algorithm/container.h"
#include "jit/clustering/const_analysis.h"
#include "jit/common.h"
#include "jit/compilation_passes.h"
#include "jit/jit_state.h"
#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

using hlox::Node;
using hlox::Output;
using Key = std::pair<int, int>;  // An Output that can be compared.

// The name under which explain() shows a cluster's argument.
std::string TensorName(const Node& node, int number) {
  return node.op == "_Arg" ? node.name : absl::StrCat(node.name, ":", number);
}

class Encapsulator {
 public:
  Encapsulator(hlox::Graph graph, hlox::FunctionLibrary& library, JitState& state)
      : old_(std::move(graph)), library_(library), state_(state) {}

  absl::StatusOr<hlox::Graph> Run() {
    const int count = old_.nodes.size();
    FindRangesAndResults();
    new_index_.resize(count);
    for (int first = 0; first < count; first = range_end_[first]) {
      if (ClusterOf(old_.nodes[first]) != nullptr) {
        HLOX_RETURN_IF_ERROR(AddCall(first, range_end_[first]));
        continue;
      }
      Node node = old_.nodes[first];
      for (Output& input : node.inputs) input = Outside(input);
      for (int& control : node.control_inputs) control = new_index_[control];
      new_index_[first] = new_.Add(std::move(node));
    }
    return std::move(new_);
  }

 private:
  void FindRangesAndResults() {
    const int count = old_.nodes.size();
    range_end_.resize(count);
    for (int i = count - 1; i >= 0; --i) {
      const std::string* own = ClusterOf(old_.nodes[i]);
      const std::string* next = i + 1 < count ? ClusterOf(old_.nodes[i + 1]) : nullptr;
      range_end_[i] =
          own != nullptr && next != nullptr && *own == *next ? range_end_[i + 1] : i + 1;
    }
    for (int i = 0; i < count; ++i) {
      for (Output input : old_.nodes[i].inputs) {
        if (range_end_[input.node] <= i && ClusterOf(old_.nodes[input.node]) != nullptr) {
          result_numbers_[{input.node, input.number}] = -1;
        }
      }
    }
  }

  Output Outside(Output old) const {
    const auto result = result_numbers_.find({old.node, old.number});
    return {new_index_[old.node], result == result_numbers_.end() ? old.number : result->second};
  }

  // A cluster's function and its call, as they are being built.
  struct Cluster {
    hlox::Function function;
    GraphFacts facts;
    std::vector<int> body_index;                    // Of each node of the cluster.
    std::map<Key, int> imports;                     // The arguments and copied constants.
    std::vector<std::pair<int, Output>> arguments;  // Each _Arg, and what the caller passes.
    std::set<int> control_inputs;

    int Add(Node node, const NodeFacts* node_facts = nullptr) {
      facts.push_back(node_facts);
      return function.graph.Add(std::move(node));
    }
  };

  Output Import(Output old, Cluster& cluster) const {
    const auto [entry, is_new] = cluster.imports.try_emplace({old.node, old.number});
    const Node& source = old_.nodes[old.node];
    if (is_new && IsCopiedIntoClusters(source)) {
      entry->second = cluster.Add(source);
    } else if (is_new) {
      Node argument = hlox::ArgNode(TensorName(source, old.number), 0, old_.TypeOf(old));
      hlox::CopySharding(source, old.number, argument);
      entry->second = cluster.Add(std::move(argument));
      cluster.arguments.emplace_back(entry->second, Outside(old));
    }
    return {entry->second, 0};
  }

  absl::Status AddBody(int first, int end, Cluster& cluster) {
    for (int i = first; i < end; ++i) {
      Node& old = old_.nodes[i];
      HLOX_ASSIGN_OR_RETURN(const NodeFacts* facts, state_.Facts(old, InputTypes(old_, old)));
      Node node = old;
      node.attrs.erase(kXlaClusterAttr);
      for (Output& input : node.inputs) {
        input = input.node < first ? Import(input, cluster)
                                   : Output{cluster.body_index[input.node - first], input.number};
      }
      for (int control : std::exchange(node.control_inputs, {})) {
        if (control < first) {
          cluster.control_inputs.insert(new_index_[control]);
        } else {
          node.control_inputs.push_back(cluster.body_index[control - first]);
        }
      }
      cluster.body_index.push_back(cluster.Add(std::move(node), facts));
    }
    return absl::OkStatus();
  }

  // Numbers the arguments: constants, then args, then resources.
  static void PassArguments(Cluster& cluster, Node& call) {
    hlox::Graph& body = cluster.function.graph;
    const std::vector<bool> is_constant = FindCompileTimeConstants(body, cluster.facts);
    enum Section { kConstants, kArgs, kResources };
    for (Section section : {kConstants, kArgs, kResources}) {
      for (const auto& [index, value] : cluster.arguments) {
        const hlox::DataType type = body.nodes[index].output_types[0];
        const Section own = type == hlox::DataType::kResource                        ? kResources
                            : is_constant[index] && type != hlox::DataType::kVariant ? kConstants
                                                                                     : kArgs;
        if (own != section) continue;
        body.nodes[index].attrs["index"] = {static_cast<int64_t>(call.inputs.size())};
        call.inputs.push_back(value);
      }
      if (section == kConstants) {
        call.attrs[kXlaNumConstantArgsAttr] = {static_cast<int64_t>(call.inputs.size())};
      }
    }
  }

  absl::Status AddCall(int first, int end) {
    const std::string& name = *ClusterOf(old_.nodes[first]);
    Cluster cluster{{name, {}, /*skip_passes=*/true}, {}, {}, {}, {}, {}};
    HLOX_RETURN_IF_ERROR(AddBody(first, end, cluster));
    Node call{name, "StatefulPartitionedCall", {}, {}, {{"f", {hlox::FunctionName{name}}}}};
    call.control_inputs.assign(cluster.control_inputs.begin(), cluster.control_inputs.end());
    if (MustCompile(old_.nodes[first])) {
      call.name = old_.nodes[first].name;
      call.attrs[kXlaMustCompileAttr] = {true};
    }
    PassArguments(cluster, call);

    for (auto result = result_numbers_.lower_bound({first, 0});
         result != result_numbers_.end() && result->first.first < end; ++result) {
      const auto [node, number] = result->first;
      const hlox::DataType type = old_.TypeOf({node, number});
      result->second = call.output_types.size();
      call.output_types.push_back(type);
      cluster.Add(hlox::RetvalNode(TensorName(old_.nodes[node], number), result->second,
                                   {cluster.body_index[node - first], number}, type));
    }
    std::fill(new_index_.begin() + first, new_index_.begin() + end, new_.Add(std::move(call)));
    return library_.Add(std::move(cluster.function));
  }

  hlox::Graph old_, new_;
  hlox::FunctionLibrary& library_;
  JitState& state_;
  std::vector<int> range_end_;  // For each old node, the index after its cluster's last.
  std::vector<int> new_index_;
  std::map<Key, int> result_numbers_;  // Of the outputs that leave a cluster.
};

}  // namespace

absl::Status EncapsulateClusters(hlox::Function& function, hlox::Runtime& runtime) {
  if (absl::c_none_of(function.graph.nodes, ClusterOf)) return absl::OkStatus();
  HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(runtime));
  HLOX_ASSIGN_OR_RETURN(function.graph,
                        Encapsulator(std::move(function.graph), runtime.library(), *state).Run());
  return absl::OkStatus();
}

}  // namespace jit
