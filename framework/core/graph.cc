#include "framework/core/graph.h"

#include "base/status_macros.h"

namespace hlox {

absl::Status Node::BadAttr(absl::string_view key) const {
  return InvalidArgument("attribute '", key,
                         attrs.count(key) ? "' has the wrong type" : "' is missing");
}

std::vector<std::string> Node::Callees() const {
  std::vector<std::string> names;
  const auto add = [&](const AttrValue& value) {
    if (const auto* function = value.As<FunctionName>()) names.push_back(function->name);
  };
  for (const auto& [key, value] : attrs) {
    add(value);
    if (const auto* list = value.As<AttrList>()) {
      for (const AttrValue& item : *list) add(item);
    }
  }
  return names;
}

int Graph::Add(Node node) {
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

Node ArgNode(std::string name, int index, DataType type) {
  Node node{std::move(name), "_Arg", {}, {type}};
  node.attrs["index"].value = int64_t{index};
  node.attrs["T"].value = type;
  return node;
}

Function FunctionOfNode(Node node, const std::vector<DataType>& input_types) {
  Function function{node.op, {}};
  node.control_inputs.clear();
  node.inputs.clear();
  for (size_t i = 0; i < input_types.size(); ++i) {
    node.inputs.push_back(
        {function.graph.Add(ArgNode(absl::StrCat("input", i), i, input_types[i]))});
  }
  const int index = function.graph.Add(node);
  for (int i = 0, count = node.output_types.size(); i < count; ++i) {
    function.graph.Add(RetvalNode(absl::StrCat("output", i), i, {index, i}, node.output_types[i]));
  }
  return function;
}

void CopySharding(const Node& source, int output, Node& argument) {
  constexpr char kOutputAttr[] = "_XlaShardingOutput";  // Its place in a tuple of shardings.
  if (const auto* sharding = source.FindAttr<std::string>(kShardingAttr)) {
    argument.attrs[kShardingAttr] = {*sharding};
    argument.attrs[kOutputAttr] = {source.AttrOr<int64_t>(kOutputAttr, output)};
  }
}

Node RetvalNode(std::string name, int index, Output value, DataType type) {
  Node node = ArgNode(std::move(name), index, type);
  node.op = "_Retval";
  node.inputs = {value};
  node.output_types.clear();
  return node;
}

absl::Status FunctionLibrary::Add(Function function) {
  const std::string name = function.name;
  std::lock_guard lock(mutex_);
  if (functions_.try_emplace(name, std::move(function)).second) return absl::OkStatus();
  return InvalidArgument("there is already a function named '", name, "'");
}

const Function* FunctionLibrary::Find(absl::string_view name) const {
  std::lock_guard lock(mutex_);
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : &found->second;
}

std::string FunctionLibrary::UniqueName(absl::string_view prefix) {
  std::lock_guard lock(mutex_);
  int& next = next_numbers_[std::string(prefix)];
  while (true) {
    std::string name = absl::StrCat(prefix, next++);
    if (functions_.count(name) == 0) return name;
  }
}

}  // namespace hlox
