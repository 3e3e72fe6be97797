// A stable sort of indices by any predicate.

#ifndef HLOX_XLA_KERNELS_SORT_MERGE_SORT_H_
#define HLOX_XLA_KERNELS_SORT_MERGE_SORT_H_

#include <algorithm>
#include <cstdint>
#include <utility>

#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/team.h"

namespace xla::sort {

// Merges the neighbouring runs of `run` words in [begin, end). Only counts bound its loops, so a
// predicate that is no ordering still gives a permutation.
template <typename Precedes>
void MergeRuns(const Word* from, Word* to, int64_t begin, int64_t end, int64_t run,
               Precedes& precedes) {
  for (; begin < end; begin += 2 * run) {
    const Word* left = from + begin;
    const Word* const middle = from + std::min(begin + run, end);
    const Word* const last = from + std::min(begin + 2 * run, end);
    const Word* right = middle;
    Word* out = to + begin;
    while (left < middle && right < last) {
      const bool takes_right = precedes(*right, *left);
      *out++ = takes_right ? *right : *left;
      right += takes_right;
      left += !takes_right;
    }
    std::copy(right, last, std::copy(left, middle, out));
  }
}

// Fills `words` with the indices from `first` on, sorted. Each thread calls `make_predicate()` for
// a predicate of its own. The comparisons made don't depend on the number of threads.
template <typename MakePredicate>
void MergeSort(const Team& team, Word* words, Word* spare, int64_t first, int64_t count,
               const MakePredicate& make_predicate) {
  for (int64_t run = 1; run < count; run *= 2) std::swap(words, spare);  // So as to end in `words`.
  for (int64_t i = 0; i < count; ++i) words[i] = first + i;
  for (int64_t run = 1; run < count; run *= 2) {
    const int64_t pairs = (count + 2 * run - 1) / (2 * run);
    const int shares = std::min<int64_t>(pairs, team.Shares(count));
    team.Split(pairs, shares, [&](int, int64_t begin, int64_t end) {
      auto precedes = make_predicate();
      MergeRuns(words, spare, 2 * run * begin, std::min(2 * run * end, count), run, precedes);
    });
    std::swap(words, spare);
  }
}

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_MERGE_SORT_H_
