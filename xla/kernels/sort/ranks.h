// The kernels that read elements and turn them into ranks.

#ifndef HLOX_XLA_KERNELS_SORT_RANKS_H_
#define HLOX_XLA_KERNELS_SORT_RANKS_H_

#include <algorithm>
#include <cstdint>
#include <limits>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/vector.h"

namespace xla::sort {
namespace {

// Gives the rank of the element at an index. T is the signed integer of the elements' width.
template <typename T>
struct Ranker {
  using Rank = T;
  static constexpr T kMax = std::numeric_limits<T>::max();

  explicit Ranker(const Column& column)
      : elements(static_cast<const T*>(column.elements)),
        zero_below(column.key->zero_below[column.flushes_subnormals]),
        nan_above(column.key->nan_above),
        negative_flip(column.key->negative_flip),
        flip(column.key->flip) {}

  // For scalars and vectors alike. On its own, it is right if the key merges no values.
  template <typename V>
  HLOX_INLINE V Flip(V bits) const {
    return bits ^ ((bits >> (8 * sizeof(T) - 1)) & negative_flip) ^ flip;
  }

  HLOX_INLINE T operator()(int64_t index) const {
    T bits = Load<T>(elements + index);
    const T magnitude = bits & kMax;
    bits = magnitude < zero_below ? 0 : bits;
    return Flip<T>(magnitude > nan_above ? kMax : bits);
  }

  const T* elements;
  T zero_below, nan_above, negative_flip, flip;
};

template <>
struct Ranker<int8_t> {
  using Rank = int8_t;

  explicit Ranker(const Column& column)
      : elements(static_cast<const uint8_t*>(column.elements)),
        ranks(reinterpret_cast<const int8_t*>(column.key->ranks)) {}

  HLOX_INLINE int8_t operator()(int64_t index) const { return ranks[elements[index]]; }

  const uint8_t* elements;
  const int8_t* ranks;
};

template <typename Function>
HLOX_INLINE auto WithRanker(const Column& column, const Function& function) {
  if (column.key->bytes == 4) return function(Ranker<int32_t>(column));
  if (column.key->bytes == 8) return function(Ranker<int64_t>(column));
  if (column.key->bytes == 2) return function(Ranker<int16_t>(column));
  return function(Ranker<int8_t>(column));
}

// Calls `visit(place, index)` on each element of a selection.
template <typename Visit>
HLOX_INLINE void ForEachIndex(const Selection selection, const Visit& visit) {
  if (selection.words == nullptr) {
    for (int64_t i = 0; i < selection.count; ++i) visit(i, selection.first + i);
  } else {
    const Word mask = (Word{1} << selection.index_bits) - 1;
    for (int64_t i = 0; i < selection.count; ++i) visit(i, selection.words[i] & mask);
  }
}

RankRange Measure(const Column& column, const Selection& selection) {
  return WithRanker(column, [&](const auto rank_of) {
    using Rank = typename decltype(rank_of)::Rank;
    Rank least = std::numeric_limits<Rank>::max(), greatest = std::numeric_limits<Rank>::min();
    ForEachIndex(selection, [&](int64_t, int64_t index) {
      const Rank rank = rank_of(index);
      least = rank < least ? rank : least;
      greatest = rank > greatest ? rank : greatest;
    });
    return RankRange{least, greatest};
  });
}

void Pack(const Column& column, const Selection& selection, int64_t least, int shift, Word* words) {
  WithRanker(column, [&](const auto rank_of) {
    const Word base = least, dropped = shift, index_bits = selection.index_bits;
    Word* const to = words;
    ForEachIndex(selection, [=](int64_t place, int64_t index) {
      to[place] =
          kTag | (static_cast<Word>(rank_of(index)) - base) >> dropped << index_bits | index;
    });
  });
}

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_RANKS_H_
