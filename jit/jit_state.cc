#include "jit/jit_state.h"

#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

// Says nothing of which node it was made for, since others share it.
hlox::Function AnonymousFunction(hlox::Node node, const std::vector<hlox::DataType>& input_types) {
  node.name = node.op;
  node.attrs.erase(hlox::kSourceAttr);
  return hlox::FunctionOfNode(std::move(node), input_types);
}

}  // namespace

absl::StatusOr<std::shared_ptr<JitState>> JitState::Of(hlox::Runtime& runtime) {
  absl::Status status;
  auto state = runtime.resources().LookupOrCreate<JitState>("jit", [&] {
    absl::StatusOr<Flags> flags = FlagsFromEnvironment();
    status = flags.status();
    return flags.ok() ? std::make_shared<JitState>(*std::move(flags), runtime.library()) : nullptr;
  });
  if (!status.ok()) return status;
  return state;
}

JitState::JitState(Flags flags, hlox::FunctionLibrary& library)
    : flags_(std::move(flags)),
      library_(library),
      cache_(
          std::make_shared<XlaCompilationCache>(flags_.cache_max_entries, flags_.cache_max_bytes)),
      fuel_(flags_.clustering_fuel) {}

absl::StatusOr<const NodeFacts*> JitState::Facts(const hlox::Node& node,
                                                 const std::vector<hlox::DataType>& input_types) {
  std::string key = Fingerprint(node, input_types);
  std::unique_lock lock(mutex_);
  if (const auto found = facts_.find(key); found != facts_.end()) return &found->second;
  lock.unlock();
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<XlaCompiler> compiler, XlaCompiler::Get());
  HLOX_ASSIGN_OR_RETURN(const FunctionClosure callees, CollectFunctions(node.Callees(), library_));
  HLOX_ASSIGN_OR_RETURN(NodeFacts facts, compiler->Describe(node, callees));
  for (hlox::DataType type : input_types) {
    if (type == hlox::DataType::kString && facts.obstacle.empty())
      facts.obstacle = "it takes strings";
  }
  lock.lock();
  return &facts_.emplace(std::move(key), std::move(facts)).first->second;
}

absl::StatusOr<std::shared_ptr<XlaFunction>> JitState::Function(const std::string& name,
                                                                int num_arguments,
                                                                int num_constants, Rules rules) {
  std::lock_guard lock(mutex_);
  const std::string key =
      absl::StrCat(name, "/", num_arguments, "/", num_constants, "/", static_cast<int>(rules));
  if (const auto found = functions_.find(key); found != functions_.end()) return found->second;
  HLOX_ASSIGN_OR_RETURN(FunctionClosure closure, CollectFunctions({name}, library_));
  int expected = 0;
  for (const hlox::Node& node : closure[0].graph.nodes) expected += node.op == "_Arg";
  if (num_arguments != expected || num_constants > expected) {
    return hlox::InvalidArgument("The function '", name, "' takes ", expected,
                                 " arguments, but got ", num_arguments, ", with ", num_constants,
                                 " constants");
  }
  std::vector<bool> is_constant(num_arguments);
  std::fill_n(is_constant.begin(), num_constants, true);
  return functions_[key] = std::make_shared<XlaFunction>(std::move(closure), std::move(is_constant),
                                                         rules, Origin::kCall, flags_, cache_);
}

std::shared_ptr<XlaFunction> JitState::SingleOp(const hlox::Node& node,
                                                const std::vector<hlox::DataType>& input_types,
                                                const NodeFacts& facts) {
  std::lock_guard lock(mutex_);
  std::shared_ptr<XlaFunction>& function = single_ops_[Fingerprint(node, input_types)];
  if (function == nullptr) {
    std::vector<bool> is_constant(input_types.size());
    for (int input : facts.constant_inputs) is_constant[input] = true;
    function = std::make_shared<XlaFunction>(FunctionClosure{AnonymousFunction(node, input_types)},
                                             std::move(is_constant), Rules::kTensorFlow,
                                             Origin::kSingleOp, flags_, cache_);
  } else {
    function->AddCaller();
  }
  return function;
}

void JitState::Record(ClusteringRecord record) {
  std::lock_guard lock(mutex_);
  clusterings_.push_back(std::make_shared<ClusteringRecord>(std::move(record)));
}

std::vector<std::shared_ptr<const ClusteringRecord>> JitState::clusterings() {
  std::lock_guard lock(mutex_);
  return clusterings_;
}

std::vector<std::shared_ptr<XlaFunction>> JitState::functions() { return Values(functions_); }
std::vector<std::shared_ptr<XlaFunction>> JitState::single_ops() { return Values(single_ops_); }

std::vector<std::shared_ptr<XlaFunction>> JitState::Values(const Functions& functions) {
  std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<XlaFunction>> values;
  for (const auto& [key, function] : functions) values.push_back(function);
  return values;
}

}  // namespace jit
