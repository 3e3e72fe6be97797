// The kernel of every op that has none in C++. It interprets the op, so that a new shape costs no
// compilation, until a signature is hot. Then it compiles the op alone.

#include "absl/strings/match.h"
#include "framework/core/op_kernel.h"
#include "jit/jit_state.h"
#include "xla/pjrt/cpu/abi.h"
#include "xla/service/custom_call_status.h"

namespace jit {
namespace {

constexpr char kRejected[] = "an index, a divisor or another input is out of range";

// The custom call by which an op that is compiled alone refuses the values of its inputs.
void RejectIf(void*, const void** operands, XlaCustomCallStatus* status) {
  if (*static_cast<const bool*>(operands[0])) {
    XlaCustomCallStatusSetFailure(status, kRejected, sizeof(kRejected) - 1);
  }
}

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
        // The interpreter can say which value was refused.
        const absl::Status status = Launch(*compiled, context);
        if (!absl::StrContains(status.message(), kRejected)) return status;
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

[[maybe_unused]] const bool kRegistered[] = {
    hlox::RegisterDefaultKernel(Create),
    xla::cpu::RegisterSymbol("custom-call target 'hlox_reject_if'",
                             reinterpret_cast<void*>(RejectIf)),
};

}  // namespace
}  // namespace jit
