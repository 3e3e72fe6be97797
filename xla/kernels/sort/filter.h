// The kernels of top-k that pass over a row to find its few candidates. Their key merges no values.

#ifndef HLOX_XLA_KERNELS_SORT_FILTER_H_
#define HLOX_XLA_KERNELS_SORT_FILTER_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/quicksort.h"
#include "xla/kernels/sort/ranks.h"
#include "xla/kernels/sort/vector.h"

namespace xla::sort {
namespace {

template <typename T>
constexpr int kWidth = HLOX_VECTOR_BYTES / sizeof(T);

template <typename T>
HLOX_INLINE Vector<T> LoadRanks(const Ranker<T>& rank_of, int64_t first) {
  return rank_of.Flip(Load<Vector<T>>(rank_of.elements + first));
}

// The least rank in each column of a matrix of elements, whose rows are kGroupsAtOnce long.
template <typename T>
HLOX_INLINE void ColumnMinima(const Ranker<T>& rank_of, int64_t first, int64_t rows, T* minima) {
  constexpr int kVectors = kGroupsAtOnce / kWidth<T>;
  Vector<T> least[kVectors];
  for (Vector<T>& vector : least) vector = Vector<T>{} + rank_of.kMax;
  for (; rows > 0; --rows, first += kGroupsAtOnce) {
    for (int i = 0; i < kVectors; ++i) {
      const Vector<T> ranks = LoadRanks(rank_of, first + i * kWidth<T>);
      least[i] = ranks < least[i] ? ranks : least[i];
    }
  }
  std::memcpy(minima, least, sizeof(least));
}

HLOX_INLINE void ColumnMinima(const Ranker<int8_t>& rank_of, int64_t first, int64_t rows,
                              int8_t* minima) {
  for (int i = 0; i < kGroupsAtOnce; ++i) {
    int8_t least = INT8_MAX;
    for (int64_t row = 0; row < rows; ++row) {
      least = std::min(least, rank_of(first + row * kGroupsAtOnce + i));
    }
    minima[i] = least;
  }
}

int64_t Estimate(const Column& column, int64_t first, int64_t count, int64_t groups, int64_t k,
                 Word* words) {
  return WithRanker(column, [=](const auto rank_of) -> int64_t {
    using Rank = typename decltype(rank_of)::Rank;
    const Word base = std::numeric_limits<Rank>::min();
    const int index_bits = 64 - __builtin_clzll(groups);
    const int shift = std::max(0, 8 * int{sizeof(Rank)} + index_bits - kWordBits);
    const int64_t rows = count / groups;
    for (int64_t group = 0; group < groups; group += kGroupsAtOnce) {
      Rank minima[kGroupsAtOnce];
      ColumnMinima(rank_of, first + group * rows, rows, minima);
      for (int64_t i = 0; i < kGroupsAtOnce; ++i) {
        words[group + i] = kTag | (minima[i] - base) >> shift << index_bits | (group + i);
      }
    }
    SortRows(words, words + groups, 1, groups, k);
    return ((((words[k - 1] ^ kTag) >> index_bits) + 1) << shift) - 1 + base;  // Rounded up.
  });
}

// A bit for each of the kFilterGroup elements from `first` whose rank is at most `limit`.
template <typename T>
HLOX_INLINE uint64_t GroupMask(const Ranker<T>& rank_of, int64_t first, T limit) {
  constexpr int kVectors = kFilterGroup / kWidth<T>;
  const Vector<T> limits = Vector<T>{} + limit;
  Vector<T> ranks[kVectors], least = LoadRanks(rank_of, first);
  for (int i = 0; i < kVectors; ++i) {
    ranks[i] = LoadRanks(rank_of, first + i * kWidth<T>);
    least = ranks[i] < least ? ranks[i] : least;
  }
  if (__builtin_expect(LessMask<T>(limits, least) == (uint64_t{1} << kWidth<T>)-1, true)) return 0;
  uint64_t above = 0;
  for (int i = 0; i < kVectors; ++i) above |= LessMask<T>(limits, ranks[i]) << (i * kWidth<T>);
  return ~above;
}

HLOX_INLINE uint64_t GroupMask(const Ranker<int8_t>& rank_of, int64_t first, int8_t limit) {
  uint64_t mask = 0;
  for (int i = 0; i < kFilterGroup; ++i) mask |= uint64_t{rank_of(first + i) <= limit} << i;
  return mask;
}

int64_t Filter(const Column& column, int64_t begin, int64_t end, Limit limit, Word* words,
               int64_t* count, int64_t enough) {
  return WithRanker(column, [=](const auto rank_of) {
    using Rank = typename decltype(rank_of)::Rank;
    if (!limit.is_inclusive && limit.rank == std::numeric_limits<Rank>::min()) return end;
    const Rank greatest = limit.rank - !limit.is_inclusive;
    int64_t index = begin, found = *count;
    const auto append = [&](uint64_t mask) {
      for (; mask != 0; mask &= mask - 1) words[found++] = index + __builtin_ctzll(mask);
    };
    for (; index + kFilterGroup <= end && found < enough; index += kFilterGroup) {
      append(GroupMask(rank_of, index, greatest));
    }
    if (index < end && found < enough) {  // The last group overlaps the one before it.
      append(GroupMask(rank_of, end - kFilterGroup, greatest) >> (index + kFilterGroup - end));
      index = end;
    }
    *count = found;
    return index;
  });
}

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_FILTER_H_
