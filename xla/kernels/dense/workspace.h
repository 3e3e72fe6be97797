// Memory that each thread keeps for packing, so that no call allocates.

#ifndef HLOX_XLA_KERNELS_DENSE_WORKSPACE_H_
#define HLOX_XLA_KERNELS_DENSE_WORKSPACE_H_

#include <cstdint>

#include "xla/kernels/records/dense.h"

namespace xla::dense {

// Rows of A are located, and packed if need be, this many at a time.
constexpr int64_t kRowBlock = 48;

struct Workspace {
  alignas(64) char packed_b[512 << 10];
  alignas(64) char packed_a[kRowBlock * (kMaxDepthBlock * sizeof(double) + 64)];
  alignas(64) char scratch[kLocalScratchBytes];
};

// Allocated on a thread's first call. Pages that are never used are never touched.
Workspace& ThreadWorkspace();

// How much of `packed_b` to use, so that it stays in this processor's second-level cache.
extern const int64_t kBlockBytes;

}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_WORKSPACE_H_
