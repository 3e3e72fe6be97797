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

// Makes kernels for the nodes with at least that many inputs, whose types `compute` checks.
// -1 admits any number of outputs.
KernelFactory VariadicKernel(size_t least_inputs, int num_outputs, ComputeFunction compute);

// An attribute that is a list of `T`. A missing one is empty.
template <typename T>
absl::StatusOr<std::vector<T>> ListAttr(const Node& node, absl::string_view key) {
  std::vector<T> values;
  for (const AttrValue& item : node.AttrOr<AttrList>(key, {})) {
    if (item.As<T>() == nullptr) return node.BadAttr(key);
    values.push_back(*item.As<T>());
  }
  return values;
}

// The value of a scalar int32 or int64 tensor. `what` names it in an error.
absl::StatusOr<int64_t> ScalarInteger(const Tensor& tensor, const char* what);

// An int32 or int64 tensor.
absl::StatusOr<Tensor> IntegerTensor(DataType type, Dims dims, absl::Span<const int64_t> values);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_SIMPLE_KERNEL_H_
