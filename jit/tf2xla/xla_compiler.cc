#include "jit/tf2xla/xla_compiler.h"

#include <set>

#include "absl/strings/str_cat.h"

namespace jit {
namespace {

constexpr int kMaxShownElements = 8;
constexpr int kMaxSizes = 16;  // A longer constant is no shape, nor the padding of one.

std::shared_ptr<XlaCompiler>* Registered() {
  static auto* const compiler = new std::shared_ptr<XlaCompiler>;
  return compiler;
}

std::string ShowValue(const hlox::Tensor& value) {
  std::string text;
  for (int64_t i = 0; i < std::min<int64_t>(value.size(), kMaxShownElements); ++i) {
    if (i > 0) text += ',';
    switch (value.type()) {
      case hlox::DataType::kInt32:
        absl::StrAppend(&text, value.data<int32_t>()[i]);
        break;
      case hlox::DataType::kInt64:
        absl::StrAppend(&text, value.data<int64_t>()[i]);
        break;
      case hlox::DataType::kFloat32:
        absl::StrAppend(&text, value.data<float>()[i]);
        break;
      case hlox::DataType::kFloat64:
        absl::StrAppend(&text, value.data<double>()[i]);
        break;
      case hlox::DataType::kBool:
        text += value.data<char>()[i] != 0 ? "true" : "false";
        break;
      default:
        return "...";
    }
  }
  if (value.size() > kMaxShownElements) text += ",...";
  return value.rank() == 0 ? text : "[" + text + "]";
}

}  // namespace

hlox::Dims XlaArgument::Sizes() const {
  if (kind == XlaKind::kArray || kind == XlaKind::kList) {
    return dims->size() <= kMaxSizes ? *dims : hlox::Dims();
  }
  if (kind != XlaKind::kConstant || value.size() > kMaxSizes) return {};
  if (type == hlox::DataType::kInt32) {
    return hlox::Dims(value.data<int32_t>(), value.data<int32_t>() + value.size());
  }
  if (type == hlox::DataType::kInt64) {
    return hlox::Dims(value.data<int64_t>(), value.data<int64_t>() + value.size());
  }
  return {};
}

std::string XlaArgument::ToString() const {
  if (same_as >= 0) return absl::StrCat("the variable of argument ", same_as);
  if (!dims) return "a variable without a value";
  const std::string shape = hlox::DataTypeName(type) + hlox::DimsToString(*dims);
  if (!sharding.empty()) return "sharded " + shape;
  return kind == XlaKind::kConstant ? shape + " = " + ShowValue(value) : shape;
}

void XlaCompiler::Register(std::shared_ptr<XlaCompiler> compiler) {
  std::atomic_store(Registered(), std::move(compiler));
}

absl::StatusOr<std::shared_ptr<XlaCompiler>> XlaCompiler::Get() {
  if (auto compiler = std::atomic_load(Registered())) return compiler;
  return absl::FailedPreconditionError(
      "No XlaCompiler is registered: start Python, and call jit::InstallPythonCompiler()");
}

absl::StatusOr<FunctionClosure> CollectFunctions(std::vector<std::string> names,
                                                 const hlox::FunctionLibrary& library) {
  FunctionClosure functions;
  std::set<std::string> seen;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) continue;
    const hlox::Function* function = library.Find(names[i]);
    if (function == nullptr) return absl::NotFoundError("There is no function '" + names[i] + "'");
    for (const hlox::Node& node : function->graph.nodes) {
      for (std::string& callee : node.Callees()) names.push_back(std::move(callee));
    }
    functions.push_back(*function);
  }
  return functions;
}

}  // namespace jit
