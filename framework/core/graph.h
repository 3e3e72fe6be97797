// Graphs and functions as plain data, like those of framework/core/defs.py.

#ifndef HLOX_FRAMEWORK_CORE_GRAPH_H_
#define HLOX_FRAMEWORK_CORE_GRAPH_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "framework/core/tensor.h"

namespace hlox {

struct FunctionName {
  std::string name;
};

struct AttrValue;
using AttrList = std::vector<AttrValue>;

// Spell the type out, as in `AttrValue{int64_t{1}}` or `AttrValue{std::string("SAME")}`.
struct AttrValue {
  std::variant<int64_t, double, bool, std::string, DataType, StaticShape, FunctionName, Tensor,
               AttrList>
      value;

  // Null if it holds another type.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&value);
  }
};

// An output of the node at an index of the graph.
struct Output {
  int node = 0;
  int number = 0;

  bool operator==(const Output& other) const {
    return node == other.node && number == other.number;
  }
};

struct Node {
  std::string name;
  std::string op;
  std::vector<Output> inputs;
  std::vector<DataType> output_types;
  std::map<std::string, AttrValue, std::less<>> attrs = {};
  std::vector<int> control_inputs = {};

  // Null if the attribute is missing or of another type.
  template <typename T>
  const T* FindAttr(absl::string_view key) const {
    const auto found = attrs.find(key);
    return found == attrs.end() ? nullptr : found->second.As<T>();
  }

  template <typename T>
  absl::StatusOr<T> Attr(absl::string_view key) const {
    if (const T* value = FindAttr<T>(key)) return *value;
    return BadAttr(key);
  }

  template <typename T>
  T AttrOr(absl::string_view key, T otherwise) const {
    const T* value = FindAttr<T>(key);
    return value != nullptr ? *value : otherwise;
  }

  absl::Status BadAttr(absl::string_view key) const;

  // The functions that its attributes name.
  std::vector<std::string> Callees() const;
};

// Nodes run in the order in which they are listed, so each is after its inputs.
struct Graph {
  std::vector<Node> nodes;

  // Returns the node's index.
  int Add(Node node);

  DataType TypeOf(Output output) const { return nodes[output.node].output_types[output.number]; }
};

// Its arguments are `_Arg` nodes and its results `_Retval` nodes, numbered by the attribute
// `index`.
struct Function {
  std::string name;
  Graph graph;
  bool skip_passes = false;  // For the functions that a pass makes.
};

Node ArgNode(std::string name, int index, DataType type);
Node RetvalNode(std::string name, int index, Output value, DataType type);

// A function whose arguments are the node's inputs, and whose results are its outputs.
Function FunctionOfNode(Node node, const std::vector<DataType>& input_types);

// How a node's outputs, or a variable, are spread over devices. Only a compiler reads the value.
inline constexpr char kShardingAttr[] = "_XlaSharding";
// On a call whose only effects are on variables: if it fails, it changes none of them.
inline constexpr char kAtomicAttr[] = "_atomic";
// Where the user's code made the node, as "file:line".
inline constexpr char kSourceAttr[] = "_source";

// Gives an `_Arg` the sharding of the output that it stands for.
void CopySharding(const Node& source, int output, Node& argument);

// Any thread may use it. Functions never change, and last as long as it does.
class FunctionLibrary {
 public:
  // Fails if the name is taken.
  absl::Status Add(Function function);
  // Null if there is none.
  const Function* Find(absl::string_view name) const;
  // `prefix` and a number, different each time.
  std::string UniqueName(absl::string_view prefix);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Function, std::less<>> functions_;
  std::map<std::string, int> next_numbers_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_GRAPH_H_
