// The inner loops of sort and top-k, which are compiled once for each instruction set.
//
// What gets sorted is words: a tag, then as much of a key as fits, then the index of its element.
// No two words are equal, so any sort of them is stable. The tag makes each a normal double, so
// every processor has vector minimum and maximum for them.

#ifndef HLOX_XLA_KERNELS_SORT_KERNELS_H_
#define HLOX_XLA_KERNELS_SORT_KERNELS_H_

#include <cstdint>

#include "xla/kernels/records/sort.h"

namespace xla::sort {

using Word = uint64_t;

inline constexpr int kWordBits = 61;  // Below the tag.
inline constexpr Word kTag = Word{1} << kWordBits;
inline constexpr Word kAboveEveryWord = kTag << 1;

// A key and the elements that it is read from.
struct Column {
  const Key* key;
  const void* elements;
  bool flushes_subnormals;
};

// Some elements of a column: those that `count` words name, or else `count` from `first` on.
struct Selection {
  const Word* words;
  int64_t first;
  int64_t count;
  int index_bits;
};

struct RankRange {
  int64_t least;
  int64_t greatest;
};

struct Limit {
  int64_t rank;
  bool is_inclusive;
};

struct Kernels {
  RankRange (*measure)(const Column& column, const Selection& selection);

  // Writes a word for each element, with (rank - least) >> shift as its key. It may work in place.
  void (*pack)(const Column& column, const Selection& selection, int64_t least, int shift,
               Word* words);

  // Copies the words to `to`, with those below some pivot first, and returns how many those are.
  // It needs at least kLeastToPartition words, and leaves neither side empty.
  int64_t (*partition)(const Word* from, int64_t count, Word* to);

  // Sorts consecutive rows, so that at least the first `needed` places of each are right.
  void (*sort)(Word* words, Word* spare, int64_t rows, int64_t length, int64_t needed);

  // A rank that at least k of the `count` elements from `first` don't exceed, and not many more:
  // the k-th least of the minima of `groups` groups. That is a multiple of kGroupsAtOnce, between k
  // and `count`. `words` has room for twice as many.
  int64_t (*estimate)(const Column& column, int64_t first, int64_t count, int64_t groups, int64_t k,
                      Word* words);

  // Appends to words[*count] the indices from `begin` on whose rank is within `limit`. It stops at
  // `end`, or within kFilterGroup words after there are `enough`, and returns where it stopped.
  // `end` is at least kFilterGroup.
  int64_t (*filter)(const Column& column, int64_t begin, int64_t end, Limit limit, Word* words,
                    int64_t* count, int64_t enough);
};

inline constexpr int kLeastToPartition = 32;

extern const Kernels kPortable, kAvx2, kAvx512;

// The best kernels that this processor runs. `cap` is null, or a value of HLOX_CPU.
const Kernels& ChooseKernels(const char* cap);

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_KERNELS_H_
