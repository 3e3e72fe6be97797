// How rows are grouped into blocks that are sorted together, and how elements are moved.

#ifndef HLOX_XLA_KERNELS_SORT_BLOCKS_H_
#define HLOX_XLA_KERNELS_SORT_BLOCKS_H_

#include <algorithm>
#include <cstdint>

#include "xla/kernels/abi.h"
#include "xla/kernels/float_mode.h"
#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/team.h"

namespace xla::sort {

// Calls `task(team, slot, first_row, rows)` for each block. The threads share out the blocks, or
// else all work on each block in turn, whichever keeps more of them busy.
template <typename Task>
void ForEachBlock(RunContext* context, const Blocking& blocking, void* scratch, const Task& task) {
  const Team all(context), alone;
  const int64_t blocks = (blocking.rows + blocking.block_rows - 1) / blocking.block_rows;
  const bool together = blocking.block_rows == 1 && blocking.slots < all.size() &&
                        blocking.slots < all.Shares(blocking.length) / 2;
  const int shares =
      together ? 1 : std::min<int64_t>(blocking.slots, all.Shares(blocking.rows * blocking.length));
  all.Split(blocks, shares, [&](int share, int64_t begin, int64_t end) {
    char* const slot = static_cast<char*>(scratch) + share * blocking.slot_bytes;
    for (int64_t block = begin; block < end; ++block) {
      const int64_t first = block * blocking.block_rows;
      task(together ? all : alone, slot, first,
           std::min(blocking.block_rows, blocking.rows - first));
    }
  });
}

inline bool FlushesSubnormals() { return FloatMode() != kKeepSubnormals; }

template <int kBytes>
struct Element {
  char bytes[kBytes];
};

// Calls `function` with an Element of that size.
template <typename Function>
void WithElement(int64_t bytes, const Function& function) {
  if (bytes == 4) return function(Element<4>());
  if (bytes == 8) return function(Element<8>());
  if (bytes == 2) return function(Element<2>());
  if (bytes == 1) return function(Element<1>());
  function(Element<16>());
}

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_BLOCKS_H_
