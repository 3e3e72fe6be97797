// The kernel of every op that has none in C++. It interprets the op, so that a new shape costs no
// compilation, until a signature is hot. Then it compiles the op alone.

#include "framework/core/op_kernel.h"
#include "jit/jit_state.h"

namespace jit {
namespace {

class XlaCompileOnDemandOp final : public hlox::OpKernel {
 public:
  // `function` is null for a node that can't be compiled.
  XlaCompileOnDemandOp(const hlox::Node& node, std::shared_ptr<XlaFunction> function)
      : node_(node), function_(std::move(function)) {}

  absl::Status Compute(hlox::OpKernelContext& context) override {
    if (function_ != nullptr) {
      HLOX_ASSIGN_OR_RETURN(const auto compiled,
                            function_->Resolve(context, CompileMode::kWhenHot));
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
};

hlox::KernelOr Create(const hlox::KernelConstruction& construction) {
  const hlox::Node& node = construction.node;
  HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(construction.runtime));
  HLOX_ASSIGN_OR_RETURN(const NodeFacts* facts, state->Facts(node, construction.input_types));
  return std::make_unique<XlaCompileOnDemandOp>(
      node,
      facts->obstacle.empty() ? state->SingleOp(node, construction.input_types, *facts) : nullptr);
}

const bool kRegistered = hlox::RegisterDefaultKernel(Create);

}  // namespace
}  // namespace jit
