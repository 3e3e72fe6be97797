#include "jit/xla_cluster_util.h"

#include "absl/strings/match.h"
#include "jit/common.h"

namespace jit {
namespace {

// A larger constant is an argument, or each signature's program would hold its own copy.
constexpr int64_t kMaxCopiedBytes = 4 << 20;

class Fingerprinter {
 public:
  template <typename Number>
  void operator()(Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }
  void operator()(const hlox::StaticShape& shape) { (*this)(shape.ToString()); }
  void operator()(const hlox::FunctionName& function) { (*this)(function.name); }
  void operator()(const hlox::Tensor& tensor) {
    (*this)(tensor.ShapeString());
    if (tensor.type() != hlox::DataType::kString) {
      bytes.append(tensor.data<char>(), tensor.byte_size());
      return;
    }
    for (int64_t i = 0; i < tensor.size(); ++i) (*this)(tensor.data<std::string>()[i]);
  }
  void operator()(const hlox::AttrValue& attr) {
    (*this)(static_cast<char>(attr.value.index()));
    std::visit(*this, attr.value);
  }
  template <typename T>
  void operator()(const std::vector<T>& list) {
    (*this)(list.size());
    for (const T& item : list) (*this)(item);
  }

  std::string bytes;
};

}  // namespace

const std::string* ClusterOf(const hlox::Node& node) {
  return node.FindAttr<std::string>(kXlaClusterAttr);
}

bool IsCopiedIntoClusters(const hlox::Node& node) {
  if (node.op != "Const" || !node.control_inputs.empty()) return false;
  const auto* value = node.FindAttr<hlox::Tensor>("value");
  return value != nullptr && hlox::ByteWidth(value->type()) > 0 &&
         value->byte_size() <= kMaxCopiedBytes;
}

bool MustCompile(const hlox::Node& node) {
  return node.AttrOr(kXlaMustCompileAttr, false) &&
         (node.op == "PartitionedCall" || node.op == "StatefulPartitionedCall");
}

bool HasSharding(const hlox::Node& node) {
  return !node.AttrOr<std::string>(hlox::kShardingAttr, "").empty() ||
         absl::StartsWith(node.op, "XlaSpmd") || node.op == "XlaSharding";
}

std::string Fingerprint(const hlox::Node& node, const std::vector<hlox::DataType>& input_types) {
  Fingerprinter add;
  add(node.op);
  add(input_types);
  add(node.output_types);
  for (const auto& [key, value] : node.attrs) {
    if (key[0] == '_' || (node.op == "Const" && key == "value")) continue;
    add(key);
    add(value);
  }
  return std::move(add.bytes);
}

std::vector<hlox::DataType> InputTypes(const hlox::Graph& graph, const hlox::Node& node) {
  std::vector<hlox::DataType> types;
  types.reserve(node.inputs.size());
  for (hlox::Output input : node.inputs) types.push_back(graph.TypeOf(input));
  return types;
}

hlox::AttrValue TypeList(absl::Span<const hlox::DataType> types) {
  hlox::AttrList list;
  for (hlox::DataType type : types) list.emplace_back().value = type;
  return {std::move(list)};
}

std::vector<uint64_t> VaryingDims(const hlox::Node& node) {
  std::vector<uint64_t> masks;
  for (const hlox::AttrValue& mask : node.AttrOr(kVaryingDimsAttr, hlox::AttrList())) {
    masks.push_back(mask.As<int64_t>() != nullptr ? *mask.As<int64_t>() : 0);
  }
  return masks;
}

void Renumber(hlox::Node& node, const std::vector<int>& new_index) {
  for (hlox::Output& input : node.inputs) input.node = new_index[input.node];
  for (int& control : node.control_inputs) control = new_index[control];
}

}  // namespace jit
