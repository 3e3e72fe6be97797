// Sorts indices by keys of any width and number.

#ifndef HLOX_XLA_KERNELS_SORT_KEY_SORT_H_
#define HLOX_XLA_KERNELS_SORT_KEY_SORT_H_

#include <cstdint>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/team.h"

namespace xla::sort {

// The bits that hold any index below `count`.
inline int IndexBits(int64_t count) { return 64 - __builtin_clzll((count - 1) | 1); }

// Words are sorted by as much of the first key as fits in them. Then each run of ties is sorted by
// the rest of that key, or by the next one. Ties in every key stay in the order of their indices.
class KeySort {
 public:
  // `column(i)` gives the i-th of `keys` keys, most significant first. It must outlive this.
  template <typename Columns>
  KeySort(const Kernels& kernels, int keys, const Columns& column, int index_bits)
      : kernels_(kernels),
        keys_(keys),
        columns_(&column),
        get_([](const void* columns, int key) {
          return (*static_cast<const Columns*>(columns))(key);
        }),
        index_bits_(index_bits) {}

  // Fills `words` with the indices of consecutive rows of elements, each row sorted at least as far
  // as its first `needed` places. `spare` has room for as many words.
  void SortRows(const Team& team, Word* words, Word* spare, int64_t rows, int64_t length,
                int64_t needed) const {
    Sort(team, {words, spare, rows, length, needed, /*holds_indices=*/false}, 0);
  }

  // The same for one row of words that hold indices already.
  void SortIndices(Word* words, Word* spare, int64_t count, int64_t needed) const {
    Sort(Team(), {words, spare, 1, count, needed, /*holds_indices=*/true}, 0);
  }

 private:
  struct Rows {
    Word* words;
    Word* spare;
    int64_t count, length, needed;
    bool holds_indices;
  };

  void Sort(const Team& team, const Rows& rows, int key) const;
  Selection Select(const Rows& rows, int64_t begin, int64_t end) const;
  RankRange Measure(const Team& team, const Rows& rows, const Column& column) const;
  void SortLongRow(const Team& team, Word* words, Word* spare, int64_t length,
                   int64_t needed) const;
  void BreakTies(Word* words, Word* spare, int64_t length, int64_t needed, int key) const;
  void BreakTiesOfLongRow(const Team& team, const Rows& row, int key) const;

  const Kernels& kernels_;
  const int keys_;
  const void* const columns_;
  Column (*const get_)(const void* columns, int key);
  const int index_bits_;
};

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_KEY_SORT_H_
