#include "framework/core/step_stats.h"

#include <algorithm>
#include <chrono>

namespace hlox {
namespace {

template <typename Clock>
int64_t Nanoseconds() {
  return Clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
}

}  // namespace

int StepStats::IndexOf(const Function& function, const Node& node) {
  const auto [entry, is_new] = indices_.try_emplace({current_.index, &node}, nodes_.size());
  if (is_new) {
    std::string scope;
    if (current_.index >= 0) {
      const NodeStats& caller = nodes_[current_.index];
      // The user knows the nodes of a function that a pass made by the names that they had before.
      scope = function.skip_passes ? caller.scope : caller.scope + caller.name + "/";
    }
    nodes_.push_back({scope, node.name, node.op, 0, Nanoseconds<std::chrono::system_clock>()});
  }
  return entry->second;
}

absl::Status StepStats::Measure(const Function& function, const Node& node,
                                const OpKernelContext& context,
                                absl::FunctionRef<absl::Status()> compute) {
  std::vector<std::weak_ptr<TensorBuffer>> inputs;
  for (int i = 0; i < context.num_inputs(); ++i) inputs.push_back(context.input(i).buffer());
  const Running caller = std::exchange(current_, {IndexOf(function, node)});
  const int64_t start = Nanoseconds<std::chrono::steady_clock>();
  absl::Status status = compute();
  const int64_t elapsed = Nanoseconds<std::chrono::steady_clock>() - start;
  const Running own = std::exchange(current_, caller);
  current_.callees_ns += elapsed;
  current_.has_callees = true;

  NodeStats& stats = nodes_[own.index];
  int64_t bytes = own.temporary_bytes;
  stats.outputs.clear();
  for (int i = 0; i < context.num_outputs(); ++i) {
    const Tensor& output = context.output(i);
    stats.outputs.emplace_back(output.type(), output.dims());
    const auto is_output = [&](const auto& input) { return input.lock() == output.buffer(); };
    if (output.has_value() && output.IsExclusive() && !own.has_callees &&
        std::none_of(inputs.begin(), inputs.end(), is_output)) {
      bytes += output.byte_size();
    }
  }
  ++stats.runs;
  stats.nanoseconds += elapsed - own.callees_ns;
  stats.allocated_bytes += bytes;
  stats.peak_bytes = std::max(stats.peak_bytes, bytes);
  return status;
}

}  // namespace hlox
