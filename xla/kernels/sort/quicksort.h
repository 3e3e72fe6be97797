// A vector quicksort of words, which moves them between two arrays until a network can finish.

#ifndef HLOX_XLA_KERNELS_SORT_QUICKSORT_H_
#define HLOX_XLA_KERNELS_SORT_QUICKSORT_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/network.h"
#include "xla/kernels/sort/vector.h"

namespace xla::sort {
namespace {

static_assert(kNetworkWords >= kLeastToPartition);

// For each mask, the order for Permute that puts its lanes before the others.
struct PartitionOrders {
  constexpr PartitionOrders() : of() {
    constexpr int kParts = 8 / kLanes;
    for (int mask = 0; mask < 1 << kLanes; ++mask) {
      int next = 0;
      for (int wanted = 1; wanted >= 0; --wanted) {
        for (int part = 0; part < 8; ++part) {
          if ((mask >> part / kParts & 1) == wanted) of[mask][next++] = part;
        }
      }
    }
  }

  uint8_t of[1 << kLanes][8];
};

// The median of a sample, which is larger where an even split is worth more.
Word ChoosePivot(const Word* words, int64_t count) {
  if (count < 1024) {
    const Word a = words[count / 4], b = words[count / 2], c = words[count / 4 * 3];
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  }
  Word sample[kNetworkWords];
  const int size = count < 32768 ? 16 : kNetworkWords;
  const int64_t step = (count / size - 1) | 1;  // Odd, so that it falls out of step with patterns.
  for (int i = 0; i < size; ++i) sample[i] = words[i * step + step / 2];
  SortFew(sample, size, sample);
  return sample[size / 2];
}

int64_t Partition(const Word* from, int64_t count, Word* to) {
  const Word pivot = ChoosePivot(from, count);
  Word *low = to, *high = to + count;
  // Every word is stored at both ends of the gap, and one end then moves past it.
#if HLOX_VECTOR_BYTES > 16
  static constexpr PartitionOrders kOrders;
  const Lanes pivots = Lanes(Broadcast(pivot));
  const auto split = [&](Words words, int64_t size) {
    const uint64_t mask = LessMask<int64_t>(Lanes(words), pivots);
    const int64_t lows = __builtin_popcountll(mask);
    words = Permute(words, kOrders.of[mask]);
    Store(words, low);
    size == kLanes ? Store(words, high - kLanes) : StoreFirst(words, high - size, size);
    from += size;
    low += lows;
    high += lows - size;
  };
  // The odd words go first, so that the last two stores coincide rather than overlap.
  split(LoadFirst(from, count % kLanes), count % kLanes);
  for (int64_t vectors = count / kLanes; vectors > 0; --vectors) {
    __builtin_prefetch(low + 64, /*rw=*/1);
    __builtin_prefetch(high - 72, /*rw=*/1);
    split(Load<Words>(from), kLanes);
  }
#else
  for (int64_t i = 0; i < count; ++i) {
    const Word word = from[i];
    *low = high[-1] = word;
    const int64_t is_low = (word - pivot) >> 63;  // As a comparison, this compiles to a branch.
    low += is_low;
    high += is_low - 1;
  }
#endif
  return low - to;
}

// Sorts from `from` into `result`, which is either `from` or `other`.
void Quicksort(Word* from, Word* other, Word* result, int64_t count, int64_t needed, int depth) {
  while (count > kNetworkWords) {
    if (depth-- == 0) {  // The pivots have been bad too often.
      std::make_heap(from, from + count);
      std::sort_heap(from, from + count);
      std::memmove(result, from, count * sizeof(Word));
      return;
    }
    const int64_t lows = Partition(from, count, other);
    std::swap(from, other);
    if (needed > lows) {
      Quicksort(from + lows, other + lows, result + lows, count - lows, needed - lows, depth);
    }
    count = lows;
  }
  SortFew(from, count, result);
}

void SortRows(Word* words, Word* spare, int64_t rows, int64_t length, int64_t needed) {
  const int depth = 2 * (64 - __builtin_clzll(length));
  for (; rows > 0; --rows, words += length) {
    if (length <= kNetworkWords) {
      SortFew(words, length, words);
    } else {
      Quicksort(words, spare, words, length, needed, depth);
    }
  }
}

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_QUICKSORT_H_
