// The kernels for any processor, in 128-bit vectors: SSE2 on x86-64, and NEON on AArch64.

#include "xla/kernels/attention/kernels.h"

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/attention/sweep.h"

const xla::attention::Kernels xla::attention::kPortable = kInstantiated;
