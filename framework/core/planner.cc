// Turns a function into an executor's instructions. It first numbers all values, and then replaces
// those numbers by slots, which are reused so that a run's frame is small.

#include <algorithm>
#include <optional>

#include "framework/core/executor.h"
#include "framework/core/graph_algorithms.h"

namespace hlox {
namespace {

bool IsIdentity(const std::string& op) {
  return op == "Identity" || op == "StopGradient" || op == "PreventGradient" || op == "Snapshot";
}

}  // namespace

class Planner {
 public:
  Planner(Executor& executor, Runtime& runtime)
      : executor_(executor), runtime_(runtime), graph_(executor.function_.graph) {}

  absl::Status Plan() {
    const int count = graph_.nodes.size();
    controls_others_.resize(count);
    for (int index = 0; index < count; ++index) {
      HLOX_RETURN_IF_ERROR(CheckEdges(graph_, index));
      for (int control : graph_.nodes[index].control_inputs) controls_others_[control] = true;
    }
    outputs_.resize(count);
    ran_.resize(count, kNone);
    for (int index = 0; index < count; ++index) {
      if (absl::Status status = AddNode(index); !status.ok()) {
        return Executor::AtNode(graph_.nodes[index], status);
      }
    }
    for (const Executor::Argument& argument : executor_.arguments_) {
      if (argument.node == nullptr) return Gap("arguments");
    }
    for (const std::optional<int>& result : results_) {
      if (!result) return Gap("results");
      executor_.results_.push_back({*result, false});
    }
    AssignSlots();
    return absl::OkStatus();
  }

 private:
  using Instruction = Executor::Instruction;
  using Operand = Executor::Operand;
  static constexpr int kNone = -1;

  absl::Status Gap(const char* what) const {
    return InvalidArgument("the numbers of the ", what, " of function '", executor_.function_.name,
                           "' have a gap");
  }

  int NewValue(bool may_be_missing) {
    may_be_missing_.push_back(may_be_missing);
    return may_be_missing_.size() - 1;
  }
  bool MayBeMissing(int value) const { return value >= 0 && may_be_missing_[value]; }
  int ValueOf(Output output) const { return outputs_[output.node][output.number]; }

  // The entry of `entries` for an `_Arg` or a `_Retval`.
  template <typename T>
  absl::StatusOr<T*> EntryFor(const Node& node, std::vector<T>& entries) const {
    HLOX_ASSIGN_OR_RETURN(const uint64_t index, node.Attr<int64_t>("index"));
    if (index >= graph_.nodes.size()) return InvalidArgument("its index is out of range");
    if (index >= entries.size()) entries.resize(index + 1);
    return &entries[index];
  }

  absl::Status AddNode(int index) {
    const Node& node = graph_.nodes[index];
    KernelConstruction construction{node, {}, runtime_, executor_.function_.name};
    for (const Output& input : node.inputs)
      construction.input_types.push_back(graph_.TypeOf(input));
    std::vector<int> guards;
    for (int control : node.control_inputs) {
      if (MayBeMissing(ran_[control])) guards.push_back(ran_[control]);
    }

    if (node.op == "_Arg") {
      HLOX_RETURN_IF_ERROR(construction.CheckArity(0, 1));
      HLOX_ASSIGN_OR_RETURN(auto* argument, EntryFor(node, executor_.arguments_));
      if (argument->node != nullptr) return InvalidArgument("its index is taken");
      *argument = {&node, NewValue(false)};
      outputs_[index] = {argument->slot};
    } else if (node.op == "_Retval") {
      HLOX_RETURN_IF_ERROR(construction.CheckArity(1, 0));
      HLOX_ASSIGN_OR_RETURN(auto* result, EntryFor(node, results_));
      if (result->has_value()) return InvalidArgument("its index is taken");
      *result = ValueOf(node.inputs[0]);
    } else if (!guards.empty() || !Elide(index, construction.input_types)) {
      return AddInstruction(index, construction, std::move(guards));
    }
    return absl::OkStatus();
  }

  // Deals with a well-formed node that needs no kernel, if it is one.
  bool Elide(int index, const std::vector<DataType>& input_types) {
    const Node& node = graph_.nodes[index];
    if (IsIdentity(node.op) && input_types.size() == 1 && input_types == node.output_types) {
      ran_[index] = ValueOf(node.inputs[0]);
      outputs_[index] = {ran_[index]};
      return true;
    }
    if (!node.inputs.empty()) return false;
    const Tensor* value = node.op == "Const" ? node.FindAttr<Tensor>("value") : nullptr;
    if (value != nullptr && node.output_types == std::vector{value->type()}) {
      outputs_[index] = {~static_cast<int>(executor_.constants_.size())};
      executor_.constants_.push_back(*value);
      return true;
    }
    return node.op == "NoOp" && node.output_types.empty();
  }

  absl::Status AddInstruction(int index, const KernelConstruction& construction,
                              std::vector<int> guards) {
    const Node& node = construction.node;
    const KernelDef* definition = FindKernel(node.op);
    if (definition == nullptr) return absl::NotFoundError("no kernel is registered for this op");
    Instruction instruction{&node, absl::StrCat(node.name, ":", node.op)};
    HLOX_ASSIGN_OR_RETURN(instruction.kernel, definition->create(construction));
    instruction.merges = definition->merges;
    instruction.switches = definition->switches;
    for (const Output& input : node.inputs) {
      const int value = ValueOf(input);
      instruction.inputs.push_back({value, false});
      if (MayBeMissing(value)) guards.push_back(value);
    }
    const bool may_be_skipped = !guards.empty();
    if (!instruction.merges) instruction.guards = std::move(guards);
    for (size_t i = 0; i < node.output_types.size(); ++i) {
      instruction.outputs.push_back(NewValue(may_be_skipped || instruction.switches));
    }
    if (may_be_skipped && controls_others_[index]) {
      instruction.ran_slot = ran_[index] = NewValue(true);
    }
    outputs_[index] = instruction.outputs;
    executor_.instructions_.push_back(std::move(instruction));
    return absl::OkStatus();
  }

  void AssignSlots() {
    // The reads of each value that are still to come.
    std::vector<int> reads(may_be_missing_.size());
    const auto count_reads = [&](const std::vector<Operand>& operands) {
      for (const Operand& operand : operands) {
        if (operand.slot >= 0) ++reads[operand.slot];
      }
    };
    for (const Instruction& instruction : executor_.instructions_) {
      count_reads(instruction.inputs);
      for (int guard : instruction.guards) ++reads[guard];
    }
    count_reads(executor_.results_);

    std::vector<int> slots(reads.size()), free_slots;
    const auto define = [&](int value) {
      if (free_slots.empty()) free_slots.push_back(executor_.num_slots_++);
      slots[value] = free_slots.back();
      free_slots.pop_back();
      return slots[value];
    };
    for (Executor::Argument& argument : executor_.arguments_) {
      argument.slot = reads[argument.slot] > 0 ? define(argument.slot) : kNone;
    }
    for (Instruction& instruction : executor_.instructions_) {
      const auto read = [&](int& value) {
        if (--reads[value] == 0) instruction.releases.push_back(slots[value]);
        value = slots[value];
      };
      const auto write = [&](int& value) {
        const bool unread = reads[value] == 0;
        value = define(value);
        if (unread) instruction.releases.push_back(value);
      };
      for (int& guard : instruction.guards) read(guard);
      // A kernel may read its inputs in any order, so a repeated one is never moved.
      for (Operand& input : instruction.inputs) {
        input.last_use = input.slot >= 0 && reads[input.slot] == 1;
      }
      for (Operand& input : instruction.inputs) {
        if (input.slot >= 0) read(input.slot);
      }
      for (int& output : instruction.outputs) write(output);
      if (instruction.ran_slot != kNone) write(instruction.ran_slot);
      free_slots.insert(free_slots.end(), instruction.releases.begin(), instruction.releases.end());
    }
    for (Operand& result : executor_.results_) {
      if (result.slot >= 0) result = {slots[result.slot], --reads[result.slot] == 0};
    }
  }

  Executor& executor_;
  Runtime& runtime_;
  const Graph& graph_;
  // By node. As for slots, a constant's number is negative.
  std::vector<std::vector<int>> outputs_;
  std::vector<int> ran_;  // A value that is missing if the node was skipped.
  std::vector<bool> controls_others_;
  // By value.
  std::vector<bool> may_be_missing_;
  std::vector<std::optional<int>> results_;
};

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(Function function, Runtime& runtime) {
  std::unique_ptr<Executor> executor(new Executor(std::move(function)));
  HLOX_RETURN_IF_ERROR(Planner(*executor, runtime).Plan());
  return executor;
}

}  // namespace hlox
