// The kernels for AVX-512 (F, BW, DQ and VL).

#include "xla/kernels/sort/kernels.h"

#if defined(__x86_64__)
// These come first, so that the inline functions that other files share keep the baseline target.
#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt,prefer-vector-width=512")
#define HLOX_VECTOR_BYTES 64
#include "xla/kernels/sort/instantiate.h"

const xla::sort::Kernels xla::sort::kAvx512 = kInstantiated;
#endif
