// A short way to write the kernels that keep no state.

#ifndef HLOX_FRAMEWORK_CORE_SIMPLE_KERNEL_H_
#define HLOX_FRAMEWORK_CORE_SIMPLE_KERNEL_H_

#include <initializer_list>
#include <memory>
#include <string>

#include "framework/core/op_kernel.h"

namespace hlox {

// The types of an op's inputs, and the number of its outputs.
struct Signature {
  static constexpr DataType kAny = DataType::kInvalid;

  std::vector<DataType> inputs;
  int num_outputs;

  absl::Status Check(const KernelConstruction& construction) const;
};

using ComputeFunction = absl::Status (*)(const Node& node, OpKernelContext& context);

std::unique_ptr<OpKernel> MakeSimpleKernel(const Node& node, ComputeFunction compute);

// Makes kernels for the nodes that fit `signature`.
KernelFactory SimpleKernel(Signature signature, ComputeFunction compute);

// The value of a scalar int32 or int64 tensor. `what` names it in an error.
absl::StatusOr<int64_t> ScalarInteger(const Tensor& tensor, const char* what);

// An int32 or int64 tensor.
absl::StatusOr<Tensor> IntegerTensor(DataType type, Dims dims, absl::Span<const int64_t> values);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_SIMPLE_KERNEL_H_
