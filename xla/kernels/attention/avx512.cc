// The kernels for AVX-512 (F, BW, DQ and VL).

#include "xla/kernels/attention/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c,prefer-vector-width=512")
#define HLOX_VECTOR_BYTES 64
#include "xla/kernels/attention/sweep.h"

const xla::attention::Kernels xla::attention::kAvx512 = kInstantiated;
#endif
