#include "jit/program_call.h"

#include "jit/tf_allocator_adapter.h"

namespace jit {
namespace {

using hlox::ShardedTensor;
using hlox::Tensor;
using hlox::Variable;

// Calls `visit(position, type)` for each output of the program, until one fails.
template <typename Visit>
absl::Status ForEachOutput(const CallingConvention& convention, Visit visit) {
  for (const XlaResult& result : convention.results) {
    if (result.kind == XlaKind::kArray || result.kind == XlaKind::kList) {
      HLOX_RETURN_IF_ERROR(visit(result.position, result.type));
    }
  }
  for (const XlaUpdate& update : convention.updates) {
    HLOX_RETURN_IF_ERROR(visit(update.position, update.type));
  }
  if (convention.status_position < 0) return absl::OkStatus();
  return visit(convention.status_position, hlox::DataType::kInt64);
}

absl::Status MakeExclusive(Tensor& value) {
  if (!value.IsExclusive()) {
    HLOX_ASSIGN_OR_RETURN(value, value.Copy());
  }
  return absl::OkStatus();
}

// An update in place gives a view that holds the old value, and views of views would pile up.
void KeepIfInPlace(const Tensor& old, Tensor& fresh) {
  if (old.has_value() && old.data() == fresh.data()) fresh = old;
}

}  // namespace

absl::Status SingleDeviceCall::Pass(const Tensor& value) {
  HLOX_ASSIGN_OR_RETURN(parameters_.emplace_back(), LendToDevice(value, executable_.devices()[0]));
  return absl::OkStatus();
}

absl::Status SingleDeviceCall::Pass(Variable& variable, bool overwrite) {
  if (overwrite) {
    HLOX_RETURN_IF_ERROR(variable.MakeWhole());
    HLOX_RETURN_IF_ERROR(MakeExclusive(variable.value()));
  }
  if (variable.value().has_value()) return Pass(variable.value());
  HLOX_ASSIGN_OR_RETURN(const Tensor whole, variable.shards().Gather());
  return Pass(whole);
}

absl::Status SingleDeviceCall::Execute(const xla::ExecutableRunOptions& options) {
  absl::InlinedVector<xla::PjRtBuffer*, 16> buffers;
  for (const auto& parameter : parameters_) buffers.push_back(parameter.get());
  HLOX_ASSIGN_OR_RETURN(xla::PjRtBuffers results, executable_.Execute(buffers, options));
  outputs_.resize(results.size());
  return ForEachOutput(function_.convention, [&](int position, hlox::DataType type) {
    HLOX_ASSIGN_OR_RETURN(outputs_[position],
                          AdoptFromDevice(*results[position], type, options.interruption));
    return absl::OkStatus();
  });
}

void SingleDeviceCall::Store(int position, Variable& variable) {
  KeepIfInPlace(variable.value(), outputs_[position]);
  variable.value() = std::move(outputs_[position]);
  if (variable.shards().has_value()) variable.shards() = {};
}

absl::Status PartitionedCall::Lend(const ShardedTensor& value) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    HLOX_ASSIGN_OR_RETURN(parameters_[i].emplace_back(),
                          LendToDevice(value.shards[i], function_.executable->devices()[i]));
  }
  return absl::OkStatus();
}

absl::Status PartitionedCall::Pass(const Tensor& value) {
  HLOX_ASSIGN_OR_RETURN(
      const ShardedTensor shards,
      ShardedTensor::Split(value, NextLayout(), ShardedTensor::Memory::kMayBorrow));
  return Lend(shards);
}

absl::Status PartitionedCall::Pass(Variable& variable, bool overwrite) {
  HLOX_RETURN_IF_ERROR(variable.MakeSharded(NextLayout()));
  for (Tensor& shard : variable.shards().shards) {
    if (overwrite) HLOX_RETURN_IF_ERROR(MakeExclusive(shard));
  }
  return Lend(variable.shards());
}

absl::Status PartitionedCall::Execute(xla::ExecutableRunOptions options) {
  std::vector<std::vector<xla::PjRtBuffer*>> buffers;
  for (const xla::PjRtBuffers& parameters : parameters_) {
    buffers.emplace_back();
    for (const auto& parameter : parameters) buffers.back().push_back(parameter.get());
  }
  xla::PjRtBuffers completions;
  options.completions = &completions;
  HLOX_ASSIGN_OR_RETURN(std::vector<xla::PjRtBuffers> results,
                        function_.executable->ExecuteOnLocalDevices(buffers, options));
  // An interruption stops only the device that is being waited for.
  absl::Status status;
  for (const auto& completion : completions) {
    status.Update(completion->BlockHostUntilReady(options.interruption));
  }
  HLOX_RETURN_IF_ERROR(status);

  outputs_.resize(function_.convention.output_layouts.size());
  return ForEachOutput(function_.convention, [&](int position, hlox::DataType type) {
    ShardedTensor& output = outputs_[position];
    output.layout = function_.convention.output_layouts[position];
    for (const xla::PjRtBuffers& of_device : results) {
      HLOX_ASSIGN_OR_RETURN(output.shards.emplace_back(),
                            AdoptFromDevice(*of_device[position], type, options.interruption));
    }
    return absl::OkStatus();
  });
}

void PartitionedCall::Store(int position, Variable& variable) {
  const hlox::Tensors& old = variable.shards().shards;
  hlox::Tensors& fresh = outputs_[position].shards;
  for (size_t i = 0; i < std::min(old.size(), fresh.size()); ++i) KeepIfInPlace(old[i], fresh[i]);
  variable.shards() = std::move(outputs_[position]);
  variable.value().Clear();
}

}  // namespace jit
