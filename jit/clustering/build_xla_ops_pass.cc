// A cluster's call becomes:
//
//   key, successful = _XlaCompile(constants, args, resources)
//   if successful: compiled = _XlaRun(args, resources, key)
//   else:          fallback = call(constants, args, resources)
//   result[i] = _XlaMerge(fallback[i], compiled[i])

#include "absl/algorithm/container.h"
#include "base/status_macros.h"
#include "jit/clustering/varying_dims.h"
#include "jit/common.h"
#include "jit/compilation_passes.h"
#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

using hlox::DataType;
using hlox::Node;
using hlox::Output;

bool IsClusterCall(const Node& node) { return node.FindAttr<int64_t>(kXlaNumConstantArgsAttr); }

// What stands for an old node in the new graph.
struct Replacement {
  int node;              // For control edges, and for outputs unless they are merged.
  int first_merge = -1;  // There is one for each output.
};

// A node that takes the call's inputs, with the attributes of XlaLaunch and _XlaCompile.
Node WithCallInputs(const hlox::Graph& graph, const Node& call, int num_constants) {
  const std::vector<DataType> all_types = InputTypes(graph, call);
  const absl::Span<const DataType> types = all_types;
  const int64_t num_resources = absl::c_count(types, DataType::kResource);
  Node node{call.name, "", call.inputs, {}, {}, call.control_inputs};
  node.attrs[kFunctionAttr] = call.attrs.at("f");
  node.attrs[kVaryingDimsAttr] = {call.AttrOr(kVaryingDimsAttr, hlox::AttrList())};
  node.attrs[kConstantTypesAttr] = TypeList(types.first(num_constants));
  node.attrs["Targs"] = TypeList(types.first(types.size() - num_resources).subspan(num_constants));
  node.attrs["Nresources"] = {num_resources};
  return node;
}

Replacement Replace(Node call, hlox::Graph& graph) {
  const int num_constants = call.AttrOr<int64_t>(kXlaNumConstantArgsAttr, 0);
  const std::string name = call.name;
  const std::vector<DataType> types = call.output_types;
  Node entry = WithCallInputs(graph, call, num_constants);
  if (MustCompile(call)) {
    entry.op = "XlaLaunch";
    entry.output_types = types;
    entry.attrs["Tresults"] = TypeList(types);
    return {graph.Add(std::move(entry))};
  }

  entry.name += "/compile";
  entry.op = "_XlaCompile";
  entry.output_types = {DataType::kString, DataType::kBool};
  entry.attrs[kMustCompileAttr] = {false};
  const int compile = graph.Add(std::move(entry));
  const int branch = graph.Add({name + "/switch",
                                "Switch",
                                {{compile, 0}, {compile, 1}},
                                {DataType::kString, DataType::kString}});

  Node run{
      name + "/run", "_XlaRun", {call.inputs.begin() + num_constants, call.inputs.end()}, types};
  run.inputs.push_back({branch, 1});
  call.attrs.erase(kXlaNumConstantArgsAttr);
  call.attrs[hlox::kAtomicAttr] = {true};  // As the compiled code is.
  call.control_inputs = {
      graph.Add({name + "/uncompiled", "Identity", {{branch, 0}}, {DataType::kString}})};
  const int fallback = graph.Add(std::move(call));
  const int compiled = graph.Add(std::move(run));
  for (int i = 0, count = types.size(); i < count; ++i) {
    graph.Add({absl::StrCat(name, "/merge_", i),
               "_XlaMerge",
               {{fallback, i}, {compiled, i}},
               {types[i]}});
  }
  // Later nodes run after both branches anyway. A control edge has only to say whether one ran.
  return {compile, compiled + 1};
}

}  // namespace

absl::Status BuildXlaOps(hlox::Function& function, hlox::Runtime&) {
  MarkVaryingDims(function.graph);
  if (absl::c_none_of(function.graph.nodes, IsClusterCall)) return absl::OkStatus();
  hlox::Graph graph;
  std::vector<Replacement> replacements;
  for (Node& node : function.graph.nodes) {
    for (Output& input : node.inputs) {
      const auto [source, first_merge] = replacements[input.node];
      input =
          first_merge < 0 ? Output{source, input.number} : Output{first_merge + input.number, 0};
    }
    for (int& control : node.control_inputs) control = replacements[control].node;
    replacements.push_back(IsClusterCall(node) ? Replace(std::move(node), graph)
                                               : Replacement{graph.Add(std::move(node))});
  }
  function.graph = std::move(graph);
  return absl::OkStatus();
}

}  // namespace jit
