#ifndef HLOX_JIT_KERNELS_CHECK_NUMERICS_H_
#define HLOX_JIT_KERNELS_CHECK_NUMERICS_H_

#include "framework/core/tensor.h"

namespace jit {

// Fails if a float of the tensor is NaN or infinite. The error starts with `role` and `number`.
absl::Status CheckNumerics(const hlox::Tensor& tensor, const char* role, int number);

}  // namespace jit

#endif  // HLOX_JIT_KERNELS_CHECK_NUMERICS_H_
