// Kernels, which run nodes, and their registry.

#ifndef HLOX_FRAMEWORK_CORE_OP_KERNEL_H_
#define HLOX_FRAMEWORK_CORE_OP_KERNEL_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/status_macros.h"
#include "framework/core/graph.h"
#include "framework/core/tensor.h"
#include "xla/pjrt/executable_run_options.h"

namespace hlox {

class Runtime;
class StepStats;

// What the nodes of one Session::Run share, those of the functions that it calls included.
struct Step {
  xla::Interruption* interruption = nullptr;
  StepStats* stats = nullptr;  // Null unless the caller asked for them.
  int call_depth = 0;
  // Loops ask `interruption` only now and then.
  int64_t next_poll_ns = 0;

  // Fails if the run is to stop. Cheap enough for each turn of a loop.
  absl::Status CheckInterruption();
};

// The inputs and outputs of one run of one node.
class OpKernelContext {
 public:
  // Where the executor keeps an input.
  struct Operand {
    int slot;  // A constant's is negative: ~slot indexes the constants.
    bool last_use;
  };

  OpKernelContext(Step& step, Tensor* slots, const Tensor* constants)
      : step_(step), slots_(slots), constants_(constants) {}

  Step& step() const { return step_; }

  int num_inputs() const { return inputs_.size(); }
  const Tensor& input(int i) const {
    const int slot = inputs_[i].slot;
    return slot >= 0 ? slots_[slot] : constants_[~slot];
  }
  // Moves the input out if no later node reads it, so that it may be exclusive. input(i) must not
  // be used afterwards.
  Tensor TakeInput(int i) {
    if (inputs_[i].last_use) return std::move(slots_[inputs_[i].slot]);
    return input(i);
  }
  Tensors TakeInputs(int first = 0);

  // An output that isn't set has no value, and the nodes that need it are skipped.
  int num_outputs() const { return outputs_.size(); }
  const Tensor& output(int i) const { return slots_[outputs_[i]]; }
  void set_output(int i, Tensor value) { slots_[outputs_[i]] = std::move(value); }
  // Fails unless there are num_outputs() of them.
  absl::Status SetOutputs(Tensors values);

 private:
  friend class Executor;

  Step& step_;
  Tensor* const slots_;
  const Tensor* const constants_;
  absl::Span<const Operand> inputs_;
  absl::Span<const int> outputs_;
};

class OpKernel {
 public:
  virtual ~OpKernel() = default;

  // Several threads may call it at once, none with the GIL. The executor checks the types of the
  // outputs, and adds the node's name to an error.
  virtual absl::Status Compute(OpKernelContext& context) = 0;
};

// `node` and `runtime` outlive the kernel.
struct KernelConstruction {
  const Node& node;
  std::vector<DataType> input_types;
  Runtime& runtime;
  absl::string_view function_name;  // Of the function that holds the node.

  // Fails unless the node has that many of each. -1 admits any number.
  absl::Status CheckArity(int inputs, int outputs) const;
};

using KernelOr = absl::StatusOr<std::unique_ptr<OpKernel>>;
using KernelFactory = std::function<KernelOr(const KernelConstruction&)>;

struct KernelDef {
  KernelFactory create;
  // The node runs if any input has a value, instead of only if all do.
  bool merges = false;
  // It may leave outputs without a value. Other kernels must set them all.
  bool switches = false;
};

// These return true, for use as `const bool registered = RegisterKernel(...)`.
bool RegisterKernel(const std::string& op, KernelDef kernel);
// For the ops that have no kernel of their own.
bool RegisterDefaultKernel(KernelFactory create);

bool HasOwnKernel(const std::string& op);
// For a factory that leaves some types to the default kernel.
KernelOr CreateDefaultKernel(const KernelConstruction& construction);
// The op's own kernel, or else the default one, or else null.
const KernelDef* FindKernel(const std::string& op);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_OP_KERNEL_H_
