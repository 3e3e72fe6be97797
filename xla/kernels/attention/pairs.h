// AVX512-BF16 multiplies two pairs of bf16 values in each lane, and adds both to an f32 sum. These
// functions rewrite matrices of f32 as such pairs, in place if need be.

#ifndef HLOX_XLA_KERNELS_ATTENTION_PAIRS_H_
#define HLOX_XLA_KERNELS_ATTENTION_PAIRS_H_

#include "xla/kernels/attention/blocks.h"
#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/lanes.h"

namespace xla::attention {
namespace {

constexpr int64_t Pairs(int64_t size) { return (size + 1) / 2; }

// Row i becomes the pair of rows 2i and 2i + 1, rounded to bf16.
inline void PairRows([[maybe_unused]] Rows from, [[maybe_unused]] int64_t rows,
                     [[maybe_unused]] int64_t columns, [[maybe_unused]] Rows to) {
#if HLOX_VECTOR_BYTES == 64
  Ints lanes;
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane | (lane + kLanes) << 16;
  for (int64_t i = 0; i < rows; i += 2) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      const Floats even = Load(from.At(i, j));
      const Floats odd = i + 1 < rows ? Load(from.At(i + 1, j)) : Floats{};
      __m512i halves;
      asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(halves) : "v"(odd), "v"(even));
      Store(to.At(i / 2, j), Floats(_mm512_maskz_permutexvar_epi16(~0u, __m512i(lanes), halves)));
    }
  }
#endif
}

// Column j becomes the pair of columns 2j and 2j + 1, whose values are all those of bf16.
inline void PairColumns(Rows from, int64_t rows, int64_t columns, Rows to) {
  using Halves = dense::Vector<uint16_t, 2 * kLanes>;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      const auto mask = dense::FirstLanes<float>(std::min<int64_t>(kLanes, columns - j));
      const Halves halves = __builtin_convertvector(Bits(Load(from.At(i, j), mask)) >> 16, Halves);
      std::memcpy(to.At(i, j / 2), &halves, sizeof(halves));
    }
  }
}

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_PAIRS_H_
