// AVX512-BF16 multiplies two pairs of bf16 values in each lane, and adds both to an f32 sum. These
// functions rewrite packed f32 blocks, whose values came from bf16, as such pairs along the depth.

#ifndef HLOX_XLA_KERNELS_DENSE_PAIRS_H_
#define HLOX_XLA_KERNELS_DENSE_PAIRS_H_

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

template <typename T>
constexpr bool kHasPairs = HLOX_VECTOR_BYTES == 64 && std::is_same_v<T, float>;

// The instruction doubles the speed of AMD's processors, but not Intel's. It flushes subnormals, so
// it is used only in a run that does too.
HLOX_INLINE bool CanMultiplyPairs() {
#if HLOX_VECTOR_BYTES == 64
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd") &&
         _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON;
#else
  return false;
#endif
}

HLOX_INLINE Vector<float> Pair(Vector<float> even, Vector<float> odd) {
  return Vector<float>(Vector<uint32_t>(even) >> 16 | Vector<uint32_t>(odd));
}

// In each panel of [depth][width], row k becomes the pair of rows 2k and 2k + 1.
inline void PairRows(float* panel, int64_t panels, int64_t depth, int64_t width) {
  for (; panels > 0; --panels, panel += depth * width) {
    for (int64_t k = 0; k < depth; k += 2) {
      for (int64_t j = 0; j < width; j += kLanes<float>) {
        const float* even = panel + k * width + j;
        const Vector<float> odd = k + 1 < depth ? Load(even + width) : Vector<float>{};
        Store(panel + k / 2 * width + j, Pair(Load(even), odd));
      }
    }
  }
}

// In each row, element k becomes the pair of elements 2k and 2k + 1.
inline void PairColumns(float* row, int64_t rows, int64_t depth, int64_t stride) {
  constexpr int kWidth = kLanes<float>;
  for (; rows > 0; --rows, row += stride) {
    for (int64_t k = 0; k < depth; k += kWidth) {
      const Vector<float> values =
          Load(row + k, FirstLanes<float>(std::min<int64_t>(kWidth, depth - k)));
      const auto halves =
          __builtin_convertvector(Vector<uint32_t>(values) >> 16, Vector<uint16_t, 2 * kWidth>);
      std::memcpy(row + k / 2, &halves, sizeof(halves));
    }
  }
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_PAIRS_H_
