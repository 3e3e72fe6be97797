// The kernels for AVX2 with FMA and F16C.

#include "xla/kernels/attention/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#pragma GCC target("avx2,fma,f16c")
#define HLOX_VECTOR_BYTES 32
#include "xla/kernels/attention/sweep.h"

const xla::attention::Kernels xla::attention::kAvx2 = kInstantiated;
#endif
