// The kernel of every op that has none in C++. It compiles the op alone. If the session has asked
// for less compiling, it interprets the op until a signature is hot.

#include "framework/core/op_kernel.h"
#include "jit/clustering/compilability_check.h"
#include "jit/jit_state.h"
#include "jit/xla_cluster_util.h"

namespace jit {
namespace {

class XlaCompileOnDemandOp final : public hlox::OpKernel {
 public:
  // `function` is null for a node that can't be compiled.
  XlaCompileOnDemandOp(const hlox::Node& node, std::shared_ptr<XlaFunction> function,
                       CompileMode mode, int64_t max_hot_sizes)
      : node_(node),
        function_(std::move(function)),
        mode_(mode),
        history_(mode == CompileMode::kLazy ? VaryingDims(node) : std::vector<uint64_t>(),
                 max_hot_sizes) {}

  absl::Status Compute(hlox::OpKernelContext& context) override {
    if (function_ != nullptr) {
      HLOX_ASSIGN_OR_RETURN(const auto compiled, function_->Resolve(context, mode_, history_));
      if (compiled != nullptr) {
        // Like nodes share a program, so it is the interpreter that says who refused what.
        const absl::Status status = Launch(*compiled, context);
        if (!absl::IsInvalidArgument(status)) return status;
      }
    }
    HLOX_ASSIGN_OR_RETURN(const auto compiler, XlaCompiler::Get());
    HLOX_ASSIGN_OR_RETURN(hlox::Tensors outputs, compiler->Interpret(node_, context.TakeInputs()));
    return context.SetOutputs(std::move(outputs));
  }

 private:
  const hlox::Node& node_;
  const std::shared_ptr<XlaFunction> function_;
  const CompileMode mode_;
  SizeHistory history_;
};

CompileMode ModeFor(const Flags& flags, const hlox::SessionOptions& options) {
  const bool may_wait = !flags.async_compilation && !flags.always_defer_compilation;
  return may_wait && WhyAutoClusteringIsOff(flags, options).empty() ? CompileMode::kLazy
                                                                    : CompileMode::kWhenHot;
}

hlox::KernelOr Create(const hlox::KernelConstruction& construction) {
  const hlox::Node& node = construction.node;
  HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(construction.runtime));
  HLOX_ASSIGN_OR_RETURN(const NodeFacts* facts, state->Facts(node, construction.input_types));
  return std::make_unique<XlaCompileOnDemandOp>(
      node,
      facts->obstacle.empty() ? state->SingleOp(node, construction.input_types, *facts) : nullptr,
      ModeFor(state->flags(), construction.runtime.options()), state->flags().max_hot_sizes);
}

const bool kRegistered = hlox::RegisterDefaultKernel(Create);

}  // namespace
}  // namespace jit
