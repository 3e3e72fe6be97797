// Vectors of HLOX_VECTOR_BYTES, and the few operations on them that need intrinsics.

#ifndef HLOX_XLA_KERNELS_SORT_VECTOR_H_
#define HLOX_XLA_KERNELS_SORT_VECTOR_H_

#include <cstdint>
#include <cstring>

#include "xla/kernels/sort/kernels.h"

#define HLOX_INLINE __attribute__((always_inline)) inline

namespace xla::sort {
namespace {

template <typename T>
using Vector [[gnu::vector_size(HLOX_VECTOR_BYTES)]] = T;

using Words = Vector<double>;
using Lanes = Vector<int64_t>;

constexpr int kLanes = HLOX_VECTOR_BYTES / sizeof(Word);

template <typename V>
HLOX_INLINE V Load(const void* from) {
  V vector;
  std::memcpy(&vector, from, sizeof(V));
  return vector;
}

HLOX_INLINE void Store(Words vector, Word* to) { std::memcpy(to, &vector, sizeof(vector)); }

HLOX_INLINE Words Broadcast(Word word) { return Words(Lanes{} + static_cast<int64_t>(word)); }

#if HLOX_VECTOR_BYTES == 64

constexpr Lanes kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7};

HLOX_INLINE __mmask8 LanesBelow(int64_t count) {
  return _mm512_cmplt_epi64_mask(__m512i(kLaneNumbers), _mm512_set1_epi64(count));
}

// The first `count` words, which may be none or more than fit, and then kAboveEveryWord.
HLOX_INLINE Words LoadFirst(const Word* from, int64_t count) {
  return _mm512_mask_loadu_pd(Broadcast(kAboveEveryWord), LanesBelow(count), from);
}

HLOX_INLINE void StoreFirst(Words vector, Word* to, int64_t count) {
  _mm512_mask_storeu_pd(to, LanesBelow(count), vector);
}

// A bit for each lane in which a < b.
template <typename T>
HLOX_INLINE uint64_t LessMask(Vector<T> a, Vector<T> b) {
  if constexpr (sizeof(T) == 2) return _mm512_cmplt_epi16_mask(__m512i(a), __m512i(b));
  if constexpr (sizeof(T) == 4) return _mm512_cmplt_epi32_mask(__m512i(a), __m512i(b));
  return _mm512_cmplt_epi64_mask(__m512i(a), __m512i(b));
}

// Lane i of the result is lane order[i].
HLOX_INLINE Words Permute(Words vector, const uint8_t* order) {
  const __m512i lanes = _mm512_maskz_cvtepu8_epi64(0xff, _mm_loadu_si64(order));
  return __builtin_shuffle(vector, Lanes(lanes));
}

#elif HLOX_VECTOR_BYTES == 32

constexpr Lanes kLaneNumbers = {0, 1, 2, 3};

HLOX_INLINE Words LoadFirst(const Word* from, int64_t count) {
  const Lanes mask = kLaneNumbers < count;
  const Words loaded = _mm256_maskload_pd(reinterpret_cast<const double*>(from), __m256i(mask));
  return mask ? loaded : Broadcast(kAboveEveryWord);
}

// AVX2's masked store is slow on AMD's processors.
HLOX_INLINE void StoreFirst(Words vector, Word* to, int64_t count) {
  if (count >= kLanes) return Store(vector, to);
  if (count > 0) to[0] = Lanes(vector)[0];
  if (count > 1) to[1] = Lanes(vector)[1];
  if (count > 2) to[2] = Lanes(vector)[2];
}

template <typename T>
HLOX_INLINE uint64_t LessMask(Vector<T> a, Vector<T> b) {
  const __m256i less = __m256i(a < b);
  if constexpr (sizeof(T) == 8) return _mm256_movemask_pd(__m256d(less));
  if constexpr (sizeof(T) == 4) return _mm256_movemask_ps(__m256(less));
  const __m128i high = _mm256_extracti128_si256(less, 1);
  return _mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(less), high));
}

// Half-lane i of the result is half-lane order[i].
HLOX_INLINE Words Permute(Words vector, const uint8_t* order) {
  const __m256i halves = _mm256_cvtepu8_epi32(_mm_loadu_si64(order));
  return Words(_mm256_permutevar8x32_ps(__m256(vector), halves));
}

#else

constexpr Lanes kLaneNumbers = {0, 1};

HLOX_INLINE Words LoadFirst(const Word* from, int64_t count) {
  if (count >= kLanes) return Load<Words>(from);
  return Words(Vector<Word>{count > 0 ? from[0] : kAboveEveryWord, kAboveEveryWord});
}

HLOX_INLINE void StoreFirst(Words vector, Word* to, int64_t count) {
  if (count >= kLanes) return Store(vector, to);
  if (count > 0) to[0] = Lanes(vector)[0];
}

template <typename T>
HLOX_INLINE uint64_t LessMask(Vector<T> a, Vector<T> b) {
  uint64_t mask = 0;
  for (unsigned lane = 0; lane < sizeof(a) / sizeof(T); ++lane) mask |= (a[lane] < b[lane]) << lane;
  return mask;
}

#endif

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_VECTOR_H_
