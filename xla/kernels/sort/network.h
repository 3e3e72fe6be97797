// A bitonic sorting network for as many words as the vector registers hold.
//
// Place p is in lane p / kCount of vector p % kCount. So the frequent steps, which compare near
// places, compare whole vectors and shuffle nothing.

#ifndef HLOX_XLA_KERNELS_SORT_NETWORK_H_
#define HLOX_XLA_KERNELS_SORT_NETWORK_H_

#include <cstdint>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/vector.h"

namespace xla::sort {
namespace {

constexpr int kNetworkWords = 16 * kLanes;

HLOX_INLINE void Order(Words& low, Words& high) {
  const Words least = low < high ? low : high;
#if HLOX_VECTOR_BYTES == 64
  high = Words(Lanes(low) ^ Lanes(high) ^ Lanes(least));  // One instruction, on a less busy port.
#else
  high = low > high ? low : high;
#endif
  low = least;
}

// Orders each place p with place p ^ kMask.
template <int kCount, int kMask>
HLOX_INLINE void Step(Words (&vectors)[kCount]) {
  constexpr int kVectorMask = kMask % kCount, kLaneMask = kMask / kCount;
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) {
    const int partner = i ^ kVectorMask;
    if (partner < i) continue;
    if constexpr (kLaneMask == 0) {
      Order(vectors[i], vectors[partner]);
    } else {
      constexpr int kTopBit = kLaneMask & ~(kLaneMask >> 1);
      const Lanes facing = kLaneNumbers ^ kLaneMask;
      const Lanes blend = kLaneNumbers + (kLaneNumbers & kTopBit) * (kLanes / kTopBit);
      Words low = vectors[i], high = __builtin_shuffle(vectors[partner], facing);
      Order(low, high);
      vectors[partner] = __builtin_shuffle(__builtin_shuffle(high, low, blend), facing);
      vectors[i] = __builtin_shuffle(low, high, blend);
    }
  }
}

template <int kCount, int kDistance>
HLOX_INLINE void FinishMerge(Words (&vectors)[kCount]) {
  if constexpr (kDistance > 0) {
    Step<kCount, kDistance>(vectors);
    FinishMerge<kCount, kDistance / 2>(vectors);
  }
}

// Sorts each run of kRun places.
template <int kCount, int kRun>
HLOX_INLINE void SortRuns(Words (&vectors)[kCount]) {
  if constexpr (kRun > 1) {
    SortRuns<kCount, kRun / 2>(vectors);
    Step<kCount, kRun - 1>(vectors);
    FinishMerge<kCount, kRun / 4>(vectors);
  }
}

// Moves place p to lane p % kLanes of vector p / kLanes, by perfect shuffles.
template <int kCount>
HLOX_INLINE void ToMemoryOrder(Words (&vectors)[kCount]) {
  const Lanes zip = (kLaneNumbers >> 1) + (kLaneNumbers & 1) * kLanes;
#pragma GCC unroll 4
  for (int round = 0; round < __builtin_ctz(kCount); ++round) {
    Words zipped[kCount];
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) {
      const Words first = vectors[i / 2], second = vectors[i / 2 + kCount / 2];
      zipped[i] = i % 2 ? __builtin_shuffle(first, second, zip + kLanes / 2)
                        : __builtin_shuffle(first, second, zip);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) vectors[i] = zipped[i];
  }
}

// Sorts up to kCount vectors of words, of which at least the first half are full.
template <int kCount>
void SortInRegisters(const Word* from, int64_t count, Word* to) {
  Words vectors[kCount];
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) {
    const Word* at = from + i * kLanes;
    vectors[i] = i < kCount / 2 ? Load<Words>(at) : LoadFirst(at, count - i * kLanes);
  }
  SortRuns<kCount, kCount * kLanes>(vectors);
  ToMemoryOrder(vectors);
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) {
    Word* at = to + i * kLanes;
    i < kCount / 2 ? Store(vectors[i], at) : StoreFirst(vectors[i], at, count - i * kLanes);
  }
}

// Sorts up to kNetworkWords words. It may work in place.
inline void SortFew(const Word* from, int64_t count, Word* to) {
  if (count <= kLanes) return SortInRegisters<1>(from, count, to);
  if (count <= 2 * kLanes) return SortInRegisters<2>(from, count, to);
  if (count <= 4 * kLanes) return SortInRegisters<4>(from, count, to);
  if (count <= 8 * kLanes) return SortInRegisters<8>(from, count, to);
  SortInRegisters<16>(from, count, to);
}

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_NETWORK_H_
