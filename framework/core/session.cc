#include "framework/core/session.h"

#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "framework/core/graph_algorithms.h"
#include "profiler/lib/traceme.h"

namespace hlox {
namespace {

bool IsPlaceholder(const Node& node) {
  return node.op == "Placeholder" || node.op == "PlaceholderWithDefault";
}

StaticShape DeclaredShape(const Node& node) {
  return IsPlaceholder(node) ? node.AttrOr<StaticShape>("shape", {}) : StaticShape{};
}

absl::Status CheckAllFed(const Graph& graph) {
  std::string missing;
  for (const Node& node : graph.nodes) {
    if (node.op != "Placeholder" || node.output_types.empty()) continue;
    absl::StrAppend(&missing, missing.empty() ? "'" : ", '", node.name, "' (",
                    DataTypeName(node.output_types[0]), DeclaredShape(node).ToString(), ")");
  }
  if (missing.empty()) return absl::OkStatus();
  return InvalidArgument("a value must be fed for the placeholder ", missing);
}

}  // namespace

absl::StatusOr<Tensors> Callable::Run(Tensors values, xla::Interruption* interruption,
                                      StepStats* stats) const {
  profiler::TraceMe trace("SessionRun");
  trace.AddMetadata("_r", 1);
  trace.AddMetadata("plan", function().name);
  if (values.size() != feeds_.size()) {
    return InvalidArgument("got ", values.size(), " values for ", feeds_.size(), " feeds");
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const Feed& feed = feeds_[i];
    if (values[i].type() != feed.type || !feed.shape.Admits(values[i].dims())) {
      return InvalidArgument("feed '", feed.name, "' must be ", DataTypeName(feed.type),
                             feed.shape.ToString(), ", not ", values[i].ShapeString());
    }
  }
  Step step{interruption, stats};
  HLOX_RETURN_IF_ERROR(executor_->Run(values, step));
  for (size_t i = 0; i < values.size(); ++i) {
    if (!values[i].has_value()) {
      return InvalidArgument("fetch '", fetch_names_[i], "' is on a branch that was not taken");
    }
  }
  return values;
}

absl::Status Session::SetGraph(Graph graph) {
  std::unordered_map<std::string, int> indices;
  for (const Node& node : graph.nodes) {
    const int index = indices.size();
    HLOX_RETURN_IF_ERROR(CheckEdges(graph, index));
    if (!indices.try_emplace(node.name, index).second) {
      return InvalidArgument("two nodes are named '", node.name, "'");
    }
  }
  std::lock_guard lock(mutex_);
  std::swap(graph_, graph);
  std::swap(indices_, indices);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Callable>> Session::Prepare(
    const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
    const std::vector<std::string>& targets) {
  auto callable = std::make_unique<Callable>();
  callable->fetch_names_ = fetches;
  HLOX_ASSIGN_OR_RETURN(Function function, Extract(feeds, fetches, targets, *callable));
  HLOX_RETURN_IF_ERROR(CheckAllFed(function.graph));
  HLOX_ASSIGN_OR_RETURN(callable->executor_, runtime_.Prepare(std::move(function)));
  return callable;
}

absl::StatusOr<Function> Session::Extract(const std::vector<std::string>& feeds,
                                          const std::vector<std::string>& fetches,
                                          const std::vector<std::string>& targets,
                                          Callable& callable) {
  std::lock_guard lock(mutex_);
  Function function{absl::StrCat("run_", num_callables_++)};
  Graph& graph = function.graph;

  // The arguments come first. One that stands for a whole node takes its place, and its name.
  std::vector<int> copies(graph_.nodes.size(), -1);
  std::map<std::pair<int, int>, int> arguments;
  for (const std::string& name : feeds) {
    HLOX_ASSIGN_OR_RETURN(const Output output, FindOutput(name));
    const Node& node = graph_.nodes[output.node];
    const int index = arguments.size();
    if (!arguments.try_emplace({output.node, output.number}, index).second) {
      return InvalidArgument("'", name, "' is fed twice");
    }
    const bool whole = node.output_types.size() == 1;
    const std::string label =
        whole ? node.name : absl::StrCat("_arg/", node.name, "_", output.number);
    Node argument = ArgNode(label, index, graph_.TypeOf(output));
    CopySharding(node, output.number, argument);
    if (IsPlaceholder(node)) argument.attrs["shape"] = {DeclaredShape(node)};
    graph.Add(std::move(argument));
    if (whole) copies[output.node] = index;
    callable.feeds_.push_back({name, graph_.TypeOf(output), DeclaredShape(node)});
  }
  const auto argument_for = [&](Output output) {
    const auto found = arguments.find({output.node, output.number});
    return found == arguments.end() ? -1 : found->second;
  };
  const auto copy_of = [&](Output output) {
    const int argument = argument_for(output);
    return argument >= 0 ? Output{argument, 0} : Output{copies[output.node], output.number};
  };

  std::vector<bool> needed(graph_.nodes.size());
  const auto need = [&](Output output) {
    if (argument_for(output) < 0) needed[output.node] = true;
  };
  std::vector<Output> results;
  for (const std::string& name : fetches) {
    HLOX_ASSIGN_OR_RETURN(const Output output, FindOutput(name));
    results.push_back(output);
    need(output);
  }
  for (const std::string& name : targets) {
    HLOX_ASSIGN_OR_RETURN(const int index, FindNode(name));
    needed[index] = true;
  }
  for (int index = needed.size() - 1; index >= 0; --index) {
    if (copies[index] >= 0) needed[index] = false;
    if (!needed[index]) continue;
    for (const Output& input : graph_.nodes[index].inputs) need(input);
    for (int control : graph_.nodes[index].control_inputs) needed[control] = true;
  }

  for (size_t index = 0; index < needed.size(); ++index) {
    if (!needed[index]) continue;
    Node node = graph_.nodes[index];
    for (Output& input : node.inputs) input = copy_of(input);
    for (int& control : node.control_inputs) control = copies[control];
    copies[index] = graph.Add(std::move(node));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    graph.Add(
        RetvalNode(absl::StrCat("_retval/", i), i, copy_of(results[i]), graph_.TypeOf(results[i])));
  }
  return function;
}

absl::StatusOr<int> Session::FindNode(const std::string& name) const {
  const auto found = indices_.find(name);
  if (found != indices_.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("the graph has no node '", name, "'"));
}

absl::StatusOr<Output> Session::FindOutput(const std::string& name) const {
  size_t colon = name.rfind(':');
  int number = 0;
  if (colon != std::string::npos && !absl::SimpleAtoi(name.substr(colon + 1), &number)) {
    colon = std::string::npos;
  }
  HLOX_ASSIGN_OR_RETURN(const int index, FindNode(name.substr(0, colon)));
  const Node& node = graph_.nodes[index];
  if (static_cast<size_t>(number) < node.output_types.size()) return Output{index, number};
  return absl::NotFoundError(absl::StrCat("there is no tensor '", name, "': node '", node.name,
                                          "' has ", node.output_types.size(), " outputs"));
}

}  // namespace hlox
