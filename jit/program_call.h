// One call of a compiled program, on one device or on several. It holds the call's temporaries,
// which are the views of its arguments and the outputs that nothing took, and frees them together.
// If the caller stops waiting, the devices free them instead.
//
// Both classes have the same methods. A variable is locked while it is passed to one.

#ifndef HLOX_JIT_PROGRAM_CALL_H_
#define HLOX_JIT_PROGRAM_CALL_H_

#include <memory>
#include <vector>

#include "framework/core/resources.h"
#include "jit/xla_launch_util.h"

namespace jit {

class SingleDeviceCall {
 public:
  explicit SingleDeviceCall(const BoundFunction& bound)
      : function_(*bound.function), executable_(*bound.executable) {}

  // These pass the next parameter. With `overwrite`, the program may update the memory in place.
  absl::Status Pass(const hlox::Tensor& value);
  absl::Status Pass(hlox::Variable& variable, bool overwrite);

  // Returns when the program has ended.
  absl::Status Execute(const xla::ExecutableRunOptions& options);

  absl::StatusOr<hlox::Tensor> Output(int position) { return outputs_[position]; }
  void Store(int position, hlox::Variable& variable);

 private:
  const CompiledFunction& function_;
  xla::PjRtLoadedExecutable& executable_;
  absl::InlinedVector<std::unique_ptr<xla::PjRtBuffer>, 16> parameters_;
  absl::InlinedVector<hlox::Tensor, 4> outputs_;
};

// Arrays are split on the way in and gathered on the way out. Variables are left in shards.
class PartitionedCall {
 public:
  explicit PartitionedCall(const BoundFunction& bound)
      : function_(*bound.function), parameters_(function_.convention.num_devices) {}

  absl::Status Pass(const hlox::Tensor& value);
  absl::Status Pass(hlox::Variable& variable, bool overwrite);
  absl::Status Execute(xla::ExecutableRunOptions options);
  absl::StatusOr<hlox::Tensor> Output(int position) { return outputs_[position].Gather(); }
  void Store(int position, hlox::Variable& variable);

 private:
  const std::shared_ptr<const hlox::ShardLayout>& NextLayout() const {
    return function_.convention.parameter_layouts[parameters_[0].size()];
  }
  absl::Status Lend(const hlox::ShardedTensor& value);

  const CompiledFunction& function_;
  std::vector<xla::PjRtBuffers> parameters_;  // By device.
  std::vector<hlox::ShardedTensor> outputs_;
};

}  // namespace jit

#endif  // HLOX_JIT_PROGRAM_CALL_H_
