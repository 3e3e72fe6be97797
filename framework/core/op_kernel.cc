#include "framework/core/op_kernel.h"

#include <time.h>

#include <map>
#include <mutex>

namespace hlox {
namespace {

// Entries are never replaced, so pointers to them stay valid without the lock.
struct Registry {
  std::mutex mutex;
  std::map<std::string, KernelDef> kernels;
};

constexpr char kDefault[] = "";

Registry& GetRegistry() {
  static auto* registry = new Registry;
  return *registry;
}

const KernelDef* FindOwnKernel(const std::string& op) {
  Registry& registry = GetRegistry();
  std::lock_guard lock(registry.mutex);
  const auto found = registry.kernels.find(op);
  return found == registry.kernels.end() ? nullptr : &found->second;
}

}  // namespace

absl::Status Step::CheckInterruption() {
  if (interruption == nullptr) return absl::OkStatus();
  timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t now = time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
  if (now < next_poll_ns) return absl::OkStatus();
  const bool first = next_poll_ns == 0;
  next_poll_ns = now + std::chrono::nanoseconds(xla::Interruption::kPollPeriod).count();
  if (!first && interruption->Requested()) return absl::CancelledError("the run was interrupted");
  return absl::OkStatus();
}

Tensors OpKernelContext::TakeInputs(int first) {
  Tensors values;
  values.reserve(num_inputs() - first);
  for (int i = first; i < num_inputs(); ++i) values.push_back(TakeInput(i));
  return values;
}

absl::Status OpKernelContext::SetOutputs(Tensors values) {
  if (values.size() != outputs_.size()) {
    return InvalidArgument("got ", values.size(), " results for ", num_outputs(), " outputs");
  }
  for (int i = 0; i < num_outputs(); ++i) set_output(i, std::move(values[i]));
  return absl::OkStatus();
}

absl::Status KernelConstruction::CheckArity(int inputs, int outputs) const {
  if (inputs >= 0 && static_cast<size_t>(inputs) != node.inputs.size()) {
    return InvalidArgument("takes ", inputs, " inputs, not ", node.inputs.size());
  }
  if (outputs >= 0 && static_cast<size_t>(outputs) != node.output_types.size()) {
    return InvalidArgument("has ", outputs, " outputs, not ", node.output_types.size());
  }
  return absl::OkStatus();
}

bool RegisterKernel(const std::string& op, KernelDef kernel) {
  Registry& registry = GetRegistry();
  std::lock_guard lock(registry.mutex);
  registry.kernels.try_emplace(op, std::move(kernel));
  return true;
}

bool RegisterDefaultKernel(KernelFactory create) {
  return RegisterKernel(kDefault, {std::move(create)});
}

bool HasOwnKernel(const std::string& op) { return FindOwnKernel(op) != nullptr; }

KernelOr CreateDefaultKernel(const KernelConstruction& construction) {
  if (const KernelDef* kernel = FindOwnKernel(kDefault)) return kernel->create(construction);
  return absl::UnimplementedError("no kernel is registered for this op and its types");
}

const KernelDef* FindKernel(const std::string& op) {
  const KernelDef* own = FindOwnKernel(op);
  return own != nullptr ? own : FindOwnKernel(kDefault);
}

}  // namespace hlox
