// Ops that run functions of the library: calls, conditionals and loops.

#include <algorithm>
#include <deque>

#include "framework/core/runtime.h"
#include "framework/core/simple_kernel.h"
#include "framework/core/variable_access.h"

namespace hlox {
namespace {

// A scalar is true unless it is zero or an empty string, and any other tensor unless it is empty.
absl::StatusOr<bool> IsTrue(const Tensor& tensor) {
  if (tensor.rank() > 0) return tensor.size() > 0;
  switch (tensor.type()) {
    case DataType::kFloat32:
      return *tensor.data<float>() != 0;
    case DataType::kFloat64:
      return *tensor.data<double>() != 0;
    case DataType::kFloat16:
    case DataType::kBfloat16:
      return (*tensor.data<uint16_t>() & 0x7fff) != 0;
    case DataType::kString:
      return !tensor.data<std::string>()->empty();
    case DataType::kInvalid:
    case DataType::kComplex64:
    case DataType::kComplex128:
    case DataType::kResource:
    case DataType::kVariant:
      return InvalidArgument("a condition can't be ", tensor.ShapeString());
    default:
      return std::any_of(tensor.data<char>(), tensor.data<char>() + tensor.byte_size(),
                         [](char byte) { return byte != 0; });
  }
}

class CallingKernel : public OpKernel {
 public:
  void AddCallee(Runtime& runtime, const std::string& name) {
    callees_.emplace_back(runtime, name);
  }

 protected:
  // Calls a function on the inputs from `first_input` on, for the outputs.
  absl::Status Forward(int callee, int first_input, OpKernelContext& context) {
    Tensors values = context.TakeInputs(first_input);
    HLOX_RETURN_IF_ERROR(callees_[callee].Call(values, context.step()));
    return context.SetOutputs(std::move(values));
  }

  std::deque<Callee> callees_;
};

class CallKernel final : public CallingKernel {
 public:
  absl::Status Compute(OpKernelContext& context) override { return Forward(0, 0, context); }
};

class AtomicCallKernel final : public CallingKernel {
 public:
  absl::Status Compute(OpKernelContext& context) override {
    {
      VariableDrafts drafts(context);
      Tensors values = drafts.Inputs();
      HLOX_RETURN_IF_ERROR(callees_[0].Call(values, context.step()));
      if (drafts.Commit(values)) return context.SetOutputs(std::move(values));
    }
    // The call has been seen to succeed, and might lose to a faster thread for ever.
    return Forward(0, 0, context);
  }
};

class IfKernel final : public CallingKernel {
 public:
  absl::Status Compute(OpKernelContext& context) override {
    if (context.num_inputs() == 0) return InvalidArgument("needs a condition");
    HLOX_ASSIGN_OR_RETURN(const bool condition, IsTrue(context.input(0)));
    return Forward(condition ? 0 : 1, 1, context);
  }
};

class CaseKernel final : public CallingKernel {
 public:
  absl::Status Compute(OpKernelContext& context) override {
    if (context.num_inputs() == 0 || callees_.empty()) {
      return InvalidArgument("needs an index and at least one branch");
    }
    HLOX_ASSIGN_OR_RETURN(const uint64_t index, ScalarInteger(context.input(0), "the index"));
    return Forward(std::min<uint64_t>(index, callees_.size() - 1), 1, context);
  }
};

class WhileKernel final : public CallingKernel {
 public:
  absl::Status Compute(OpKernelContext& context) override {
    Tensors state = context.TakeInputs(), test;
    while (true) {
      test = state;
      HLOX_RETURN_IF_ERROR(callees_[0].Call(test, context.step()));
      if (test.size() != 1) return InvalidArgument("the condition must have one result");
      HLOX_ASSIGN_OR_RETURN(const bool again, IsTrue(test[0]));
      if (!again) return context.SetOutputs(std::move(state));
      HLOX_RETURN_IF_ERROR(callees_[1].Call(state, context.step()));
      HLOX_RETURN_IF_ERROR(context.step().CheckInterruption());
    }
  }
};

// `attrs` name the callees, in order.
template <typename Kernel>
KernelFactory Calling(std::vector<const char*> attrs) {
  return [=](const KernelConstruction& construction) -> KernelOr {
    auto kernel = std::make_unique<Kernel>();
    for (const char* attr : attrs) {
      HLOX_ASSIGN_OR_RETURN(const FunctionName function,
                            construction.node.Attr<FunctionName>(attr));
      kernel->AddCallee(construction.runtime, function.name);
    }
    return kernel;
  };
}

KernelOr CreateStatefulCall(const KernelConstruction& construction) {
  const bool is_atomic = construction.node.AttrOr(kAtomicAttr, false);
  return (is_atomic ? Calling<AtomicCallKernel>({"f"}) : Calling<CallKernel>({"f"}))(construction);
}

KernelOr CreateCase(const KernelConstruction& construction) {
  auto kernel = std::make_unique<CaseKernel>();
  for (const std::string& name : construction.node.Callees()) {
    kernel->AddCallee(construction.runtime, name);
  }
  return kernel;
}

const bool registered = [] {
  for (const std::string prefix : {"", "Stateless"}) {
    RegisterKernel(prefix + "If", {Calling<IfKernel>({"then_branch", "else_branch"})});
    RegisterKernel(prefix + "Case", {CreateCase});
    RegisterKernel(prefix + "While", {Calling<WhileKernel>({"cond", "body"})});
  }
  RegisterKernel("PartitionedCall", {Calling<CallKernel>({"f"})});
  return RegisterKernel("StatefulPartitionedCall", {CreateStatefulCall});
}();

}  // namespace
}  // namespace hlox
