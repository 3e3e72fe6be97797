// The kernels for AVX-512.

#include "xla/kernels/fft/kernels.h"

#if defined(__x86_64__)
// These come first, so that the inline functions that other files share keep the baseline target.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#pragma GCC target("avx512f,avx512dq,fma")
#define HLOX_VECTOR_BYTES 64
#include "xla/kernels/fft/blocks.h"

const xla::fft::Kernels xla::fft::kAvx512 = kInstantiated;
#endif
