// Runs dots and convolutions: the LibraryFunction "hlox_dense". Its settings are declared in
// xla/kernels/records/dense.py.

#ifndef HLOX_XLA_KERNELS_DENSE_DENSE_H_
#define HLOX_XLA_KERNELS_DENSE_DENSE_H_

#include <cstdint>

#include "xla/kernels/abi.h"
#include "xla/kernels/dense/kernels.h"

namespace xla::dense {

// The best kernels that this processor runs, and that `cap` allows: "x86-64", "avx2", or anything
// else (null included) for no limit. "hlox_dense" takes the cap from $HLOX_CPU.
const InstructionSet& ChooseInstructionSet(const char* cap);

RunStatus RunPlan(const InstructionSet& instruction_set, RunContext* context, void* const* buffers,
                  const int64_t* settings);

}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_DENSE_H_
