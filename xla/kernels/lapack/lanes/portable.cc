// The kernels for any processor, in 128-bit vectors: SSE2 on x86-64, and NEON on AArch64.

#include "xla/kernels/lapack/lanes/kernels.h"

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/lapack/lanes/instantiate.h"

const xla::lapack::lanes::Kernels xla::lapack::lanes::kPortable = kInstantiated;
