#include "framework/core/executor.h"

#include <algorithm>
#include <exception>

#include "absl/container/fixed_array.h"
#include "framework/core/step_stats.h"
#include "profiler/lib/memory_events.h"
#include "profiler/lib/traceme.h"

namespace hlox {

absl::Status Executor::AtNode(const Node& node, const absl::Status& status) {
  // Some kernels name the node themselves, and an error from a call would repeat itself endlessly.
  constexpr size_t kLongestMessage = 2000;
  const absl::string_view message = status.message();
  const std::string prefix = absl::StrCat("node '", node.name, "' (", node.op, ")");
  if (message.size() > kLongestMessage && !node.Callees().empty()) return status;
  if (message.substr(0, prefix.size()) == prefix) return status;
  return absl::Status(status.code(), absl::StrCat(prefix, ": ", message));
}

absl::Status Executor::Run(Tensors& values, Step& step) const {
  if (values.size() != arguments_.size()) {
    return InvalidArgument("function '", function_.name, "' takes ", arguments_.size(),
                           " arguments, not ", values.size());
  }
  absl::FixedArray<Tensor, 24> slots(num_slots_);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto [node, slot] = arguments_[i];
    if (values[i].type() != node->output_types[0]) {
      return InvalidArgument("argument '", node->name, "' of function '", function_.name, "' is ",
                             DataTypeName(node->output_types[0]), ", not ",
                             DataTypeName(values[i].type()));
    }
    if (slot >= 0) slots[slot] = std::move(values[i]);
  }
  values.clear();
  HLOX_RETURN_IF_ERROR(RunNodes(slots.data(), step));
  OpKernelContext context(step, slots.data(), constants_.data());
  context.inputs_ = results_;
  values.reserve(results_.size());
  for (int i = 0; i < context.num_inputs(); ++i) values.push_back(context.TakeInput(i));
  return absl::OkStatus();
}

absl::Status Executor::RunNodes(Tensor* slots, Step& step) const {
  OpKernelContext context(step, slots, constants_.data());
  const auto has_value = [&](int slot) { return slots[slot].has_value(); };
  const auto is_given = [&](Operand input) { return input.slot < 0 || has_value(input.slot); };
  const auto compute = [&](const Instruction& instruction) -> absl::Status {
    context.inputs_ = instruction.inputs;
    context.outputs_ = instruction.outputs;
    const Node& node = *instruction.node;
    profiler::TraceMe trace(instruction.label, profiler::kInfo);
    const profiler::MemoryOwner owner("tf_op", instruction.label);
    const auto run = [&] { return instruction.kernel->Compute(context); };
    try {
      HLOX_RETURN_IF_ERROR(step.stats ? step.stats->Measure(function_, node, context, run) : run());
    } catch (const std::bad_alloc&) {
      return absl::ResourceExhaustedError("out of memory");
    }
    for (size_t i = 0; i < instruction.outputs.size(); ++i) {
      const DataType actual = slots[instruction.outputs[i]].type();
      const DataType declared = node.output_types[i];
      if (actual != declared && !(instruction.switches && actual == DataType::kInvalid)) {
        return InvalidArgument("output ", i, " should be ", DataTypeName(declared), ", not ",
                               DataTypeName(actual));
      }
    }
    if (instruction.ran_slot >= 0) slots[instruction.ran_slot] = Tensor::FromBool(true);
    return absl::OkStatus();
  };
  for (const Instruction& instruction : instructions_) {
    const auto& inputs = instruction.inputs;
    if (instruction.merges
            ? std::any_of(inputs.begin(), inputs.end(), is_given)
            : std::all_of(instruction.guards.begin(), instruction.guards.end(), has_value)) {
      if (absl::Status status = compute(instruction); !status.ok()) {
        return AtNode(*instruction.node, status);
      }
    }
    for (int slot : instruction.releases) slots[slot].Clear();
  }
  return absl::OkStatus();
}

}  // namespace hlox
