// The kernels that compile and run a function of the graph.

#include "framework/core/op_kernel.h"
#include "jit/common.h"
#include "jit/jit_state.h"
#include "jit/kernels/check_numerics.h"
#include "jit/xla_cluster_util.h"
#include "profiler/lib/traceme.h"

namespace jit {
namespace {

using hlox::KernelConstruction;
using hlox::KernelOr;
using hlox::OpKernelContext;
using hlox::Tensor;

// What XlaLaunch and _XlaCompile have in common: from constants, args and resources to a program.
class Resolver {
 public:
  static absl::StatusOr<Resolver> Create(const KernelConstruction& construction, bool must_compile,
                                         Rules rules) {
    const hlox::Node& node = construction.node;
    HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(construction.runtime));
    HLOX_ASSIGN_OR_RETURN(const auto callee, node.Attr<hlox::FunctionName>(kFunctionAttr));
    const int num_constants = node.AttrOr(kConstantTypesAttr, hlox::AttrList()).size();
    Resolver resolver;
    HLOX_ASSIGN_OR_RETURN(resolver.function_,
                          state->Function(callee.name, node.inputs.size(), num_constants, rules));
    resolver.mode_ = must_compile ? CompileMode::kStrict : ModeFor(state->flags());
    resolver.history_ =
        std::make_unique<SizeHistory>(VaryingDims(node), state->flags().max_hot_sizes);
    resolver.check_inputs_ = state->flags().check_cluster_input_numerics;
    return resolver;
  }

  absl::StatusOr<std::shared_ptr<BoundFunction>> Resolve(const OpKernelContext& context) const {
    for (int i = 0; check_inputs_ && i < context.num_inputs(); ++i) {
      HLOX_RETURN_IF_ERROR(CheckNumerics(context.input(i), "input", i));
    }
    return function_->Resolve(context, mode_, *history_);
  }

  const std::string& name() const { return function_->name(); }

 private:
  static CompileMode ModeFor(const Flags& flags) {
    if (flags.always_defer_compilation) return CompileMode::kNever;
    if (flags.async_compilation) return CompileMode::kAsync;
    return flags.enable_lazy_compilation ? CompileMode::kLazy : CompileMode::kEager;
  }

  std::shared_ptr<XlaFunction> function_;
  std::unique_ptr<SizeHistory> history_;
  CompileMode mode_ = CompileMode::kStrict;
  bool check_inputs_ = false;
};

// constants, args, resources -> results
class XlaLaunchOp final : public hlox::OpKernel {
 public:
  explicit XlaLaunchOp(Resolver resolver) : resolver_(std::move(resolver)) {}

  static KernelOr Create(const KernelConstruction& construction) {
    HLOX_ASSIGN_OR_RETURN(Resolver resolver,
                          Resolver::Create(construction, /*must_compile=*/true, Rules::kXla));
    return std::make_unique<XlaLaunchOp>(std::move(resolver));
  }

  absl::Status Compute(OpKernelContext& context) override {
    profiler::TraceMe trace("XlaLaunch");
    trace.AddMetadata("function", resolver_.name());
    HLOX_ASSIGN_OR_RETURN(const auto compiled, resolver_.Resolve(context));
    return Launch(*compiled, context);
  }

 private:
  const Resolver resolver_;
};

// constants, args, resources -> key, compilation_successful
class XlaCompileOp final : public hlox::OpKernel {
 public:
  XlaCompileOp(Resolver resolver, Tensor empty_key)
      : resolver_(std::move(resolver)), empty_key_(std::move(empty_key)) {}

  static KernelOr Create(const KernelConstruction& construction) {
    if (construction.node.output_types.size() != 2) {
      return hlox::InvalidArgument("_XlaCompile must have two outputs");
    }
    const bool must_compile = construction.node.AttrOr(kMustCompileAttr, false);
    HLOX_ASSIGN_OR_RETURN(Resolver resolver,
                          Resolver::Create(construction, must_compile, Rules::kTensorFlow));
    HLOX_ASSIGN_OR_RETURN(Tensor empty_key, Tensor::Zeros(hlox::DataType::kString, {}));
    return std::make_unique<XlaCompileOp>(std::move(resolver), std::move(empty_key));
  }

  absl::Status Compute(OpKernelContext& context) override {
    profiler::TraceMe trace("_XlaCompile");
    trace.AddMetadata("function", resolver_.name());
    HLOX_ASSIGN_OR_RETURN(auto compiled, resolver_.Resolve(context));
    const bool successful = compiled != nullptr;
    context.set_output(
        0, successful ? Tensor(hlox::DataType::kString, {}, std::move(compiled)) : empty_key_);
    context.set_output(1, Tensor::FromBool(successful));
    return absl::OkStatus();
  }

 private:
  const Resolver resolver_;
  const Tensor empty_key_;
};

// args and resources, key -> results
class XlaRunOp final : public hlox::OpKernel {
 public:
  static KernelOr Create(const KernelConstruction& construction) {
    if (construction.input_types.empty()) return hlox::InvalidArgument("_XlaRun needs a key");
    return std::make_unique<XlaRunOp>();
  }

  absl::Status Compute(OpKernelContext& context) override {
    const int count = context.num_inputs() - 1;
    const auto* bound = dynamic_cast<BoundFunction*>(context.input(count).buffer().get());
    if (bound == nullptr) {
      return hlox::InvalidArgument("The key is not from a successful _XlaCompile of this step");
    }
    const CompiledFunction* compiled = bound->function.get();
    if (const int expected = compiled->num_arguments - compiled->num_constants; count != expected) {
      return hlox::InvalidArgument(compiled->name, " takes ", expected, " args, but got ", count);
    }
    profiler::TraceMe trace("_XlaRun");
    trace.AddMetadata("function", compiled->name);
    return Launch(*bound, context, compiled->num_constants);
  }
};

// the fallback's output, _XlaRun's output -> whichever ran
class XlaMergeOp final : public hlox::OpKernel {
 public:
  XlaMergeOp(bool check, int number) : check_(check), number_(number) {}

  static KernelOr Create(const KernelConstruction& construction) {
    if (construction.input_types.size() != 2 || construction.node.output_types.size() != 1) {
      return hlox::InvalidArgument("_XlaMerge must have two inputs and one output");
    }
    HLOX_ASSIGN_OR_RETURN(const auto state, JitState::Of(construction.runtime));
    return std::make_unique<XlaMergeOp>(state->flags().check_cluster_output_numerics,
                                        construction.node.inputs[1].number);
  }

  absl::Status Compute(OpKernelContext& context) override {
    Tensor value = context.TakeInput(context.input(0).has_value() ? 0 : 1);
    if (check_) HLOX_RETURN_IF_ERROR(CheckNumerics(value, "output", number_));
    context.set_output(0, std::move(value));
    return absl::OkStatus();
  }

 private:
  const bool check_;
  const int number_;
};

const bool kRegistered = hlox::RegisterKernel("XlaLaunch", {XlaLaunchOp::Create}) &&
                         hlox::RegisterKernel("_XlaCompile", {XlaCompileOp::Create}) &&
                         hlox::RegisterKernel("_XlaRun", {XlaRunOp::Create}) &&
                         hlox::RegisterKernel("_XlaMerge", {XlaMergeOp::Create, /*merges=*/true});

}  // namespace
}  // namespace jit
