// Adds tensors for the kernels that sum gradients, by running the op AddV2.

#ifndef HLOX_FRAMEWORK_CORE_ADDER_H_
#define HLOX_FRAMEWORK_CORE_ADDER_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "framework/core/runtime.h"

namespace hlox {

class Adder {
 public:
  explicit Adder(const KernelConstruction& construction)
      : name_(construction.node.name), runtime_(construction.runtime) {}

  // Takes arrays or lists of one shape. One without a value counts as zero. It may take the GIL.
  absl::StatusOr<Tensor> Add(const Tensor& a, const Tensor& b, const Step& step);

 private:
  absl::StatusOr<Tensor> AddArrays(Tensors values, const Step& step);
  absl::StatusOr<const Executor*> AdderFor(DataType type);

  const std::string name_;
  Runtime& runtime_;
  std::mutex mutex_;
  std::map<DataType, std::unique_ptr<Executor>> adders_;
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_ADDER_H_
