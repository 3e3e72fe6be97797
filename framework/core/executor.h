// Runs a function's nodes one after another on the caller's thread, by a plan that is made once.
// Constants and identities cost nothing in a run, and a tensor is freed after its last use.

#ifndef HLOX_FRAMEWORK_CORE_EXECUTOR_H_
#define HLOX_FRAMEWORK_CORE_EXECUTOR_H_

#include <memory>
#include <vector>

#include "framework/core/op_kernel.h"

namespace hlox {

class Executor {
 public:
  static absl::StatusOr<std::unique_ptr<Executor>> Create(Function function, Runtime& runtime);

  // Any number of threads may call it. It consumes `values`, the arguments, and leaves the results
  // there. A result on a branch that wasn't taken has no value.
  absl::Status Run(Tensors& values, Step& step) const;

  const Function& function() const { return function_; }

 private:
  friend class Planner;
  using Operand = OpKernelContext::Operand;

  struct Instruction {
    const Node* node;
    std::string label;  // For the profiler: "scope/name:OpType".
    std::unique_ptr<OpKernel> kernel;
    std::vector<Operand> inputs;
    std::vector<int> outputs;
    std::vector<int> guards;    // Slots, of which it needs all to have values.
    std::vector<int> releases;  // Slots to clear afterwards.
    int ran_slot = -1;          // Given a value if it ran, for the nodes that it controls.
    bool merges = false;
    bool switches = false;
  };

  struct Argument {
    const Node* node = nullptr;
    int slot = -1;  // Negative if nothing reads it.
  };

  explicit Executor(Function function) : function_(std::move(function)) {}

  static absl::Status AtNode(const Node& node, const absl::Status& status);
  absl::Status RunNodes(Tensor* slots, Step& step) const;

  const Function function_;
  std::vector<Argument> arguments_;
  Tensors constants_;
  std::vector<Instruction> instructions_;
  std::vector<Operand> results_;
  int num_slots_ = 0;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_EXECUTOR_H_
