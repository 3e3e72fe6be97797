// Looks at a program's arguments, so that a profile can say which products mostly multiply by zero.

#ifndef HLOX_XLA_PJRT_CPU_TRACING_SPARSITY_H_
#define HLOX_XLA_PJRT_CPU_TRACING_SPARSITY_H_

#include <cstdint>

namespace xla::cpu {

// Whether a large array has something in it, but in at most one place of 16, judged by a sample.
// One that is all zero is more likely a start value or a stand-in than a sparse matrix.
bool IsSparse(const void* data, int64_t bytes);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_TRACING_SPARSITY_H_
