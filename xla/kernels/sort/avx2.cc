// The kernels for AVX2.

#include "xla/kernels/sort/kernels.h"

#if defined(__x86_64__)
// These come first, so that the inline functions that other files share keep the baseline target.
#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#pragma GCC target("avx2,bmi,bmi2,popcnt")
#define HLOX_VECTOR_BYTES 32
#include "xla/kernels/sort/instantiate.h"

const xla::sort::Kernels xla::sort::kAvx2 = kInstantiated;
#endif
