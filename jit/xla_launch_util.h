// Between a kernel's tensors and a compiled program: the signature of a call, and the call itself.

#ifndef HLOX_JIT_XLA_LAUNCH_UTIL_H_
#define HLOX_JIT_XLA_LAUNCH_UTIL_H_

#include <memory>
#include <string>
#include <vector>

#include "framework/core/op_kernel.h"
#include "jit/tf2xla/xla_compiler.h"
#include "xla/pjrt/pjrt_client.h"

namespace jit {

// A function, compiled for one signature, or for all sizes like that signature's.
struct CompiledFunction {
  std::string name;
  CallingConvention convention;
  int num_constants = 0;  // How many of the first arguments are constants.
  int num_arguments = 0;
  std::shared_ptr<xla::PjRtLoadedExecutable> executable;
};

// Describes a kernel's inputs. `is_constant` has an entry for each.
absl::Status DescribeArguments(const hlox::OpKernelContext& context,
                               const std::vector<bool>& is_constant,
                               std::vector<XlaArgument>& arguments);

// Appends bytes that are equal for the calls that differ only in their symbolic sizes.
void AppendSignature(const std::vector<XlaArgument>& arguments, std::string& key);

// A program, with one call's sizes: `passed` has those that are in its constants. It is also the
// memory of a scalar string, which is how _XlaCompile's key keeps it for _XlaRun even if the cache
// evicts it.
struct BoundFunction final : hlox::TensorBuffer {
  BoundFunction(std::shared_ptr<CompiledFunction> function,
                const std::vector<XlaArgument>& arguments);

  const std::shared_ptr<CompiledFunction> function;
  const hlox::Dims passed;
  const std::shared_ptr<xla::PjRtLoadedExecutable> executable;  // For this call's sizes.
};

// Whether the arguments' sizes meet the requirements of a program that has their signature.
bool Fits(const CompiledFunction& function, const std::vector<XlaArgument>& arguments);

// Runs the function on the kernel's inputs, which start at argument `first_argument`, and sets its
// outputs. On one device, no array is copied. Updates of variables are atomic, and a failure leaves
// them unchanged.
absl::Status Launch(const BoundFunction& bound, hlox::OpKernelContext& context,
                    int first_argument = 0);

}  // namespace jit

#endif  // HLOX_JIT_XLA_LAUNCH_UTIL_H_
