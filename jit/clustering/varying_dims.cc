#include "jit/clustering/varying_dims.h"

#include "jit/common.h"

namespace jit {
namespace {

constexpr int64_t kFirstDimension = 1;

int64_t UnknownDims(const hlox::Node& argument) {
  const auto* declared = argument.FindAttr<hlox::StaticShape>("shape");
  if (declared == nullptr) return 0;
  if (!declared->dims) return kFirstDimension;
  int64_t mask = 0;
  for (size_t i = 0; i < std::min<size_t>(declared->dims->size(), 63); ++i) {
    mask |= int64_t{(*declared->dims)[i] < 0} << i;
  }
  return mask;
}

}  // namespace

void MarkVaryingDims(hlox::Graph& graph) {
  std::vector<int64_t> of_outputs;
  for (hlox::Node& node : graph.nodes) {
    hlox::AttrList masks;
    int64_t any = 0;
    for (hlox::Output input : node.inputs) {
      masks.emplace_back().value = of_outputs[input.node];
      any |= of_outputs[input.node];
    }
    if (any != 0) node.attrs[kVaryingDimsAttr] = {std::move(masks)};
    if (node.op == "_Arg") any = UnknownDims(node);
    const bool keeps_shape = node.op == "_Arg" || node.op == "Identity";
    of_outputs.push_back(keeps_shape || any == 0 ? any : kFirstDimension);
  }
}

}  // namespace jit
