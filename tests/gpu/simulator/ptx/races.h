// Finds threads of one launch that use the same bytes, one of them writing, with no barrier
// between.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_RACES_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_RACES_H_

#include <cstdint>
#include <vector>

namespace xla::gpu::simulator {

enum class Use : uint8_t {
  kRead,
  kCachedRead,  // Through the cache that never sees the launch's own writes.
  kWrite,
  kAtomicRead,
  kAtomicWrite,
};

// A thread, at a moment. A block's time starts at 1, and each barrier advances it.
struct Visitor {
  uint32_t block;
  uint16_t thread;
  uint32_t now, block_barrier, warp_barrier;
};

// The last write and the reads of each element of a stretch of memory.
class Shadow {
 public:
  explicit Shadow(uint32_t bytes = 0) : bytes_(bytes) {}

  void Clear() { cells_.clear(); }
  // `size` is a power of two that divides `offset`.
  void Check(uint32_t offset, uint32_t size, Use use, const Visitor& visitor);

 private:
  enum Distance : uint8_t { kSameThread, kSameWarp, kSameBlock, kSameGrid };

  struct Visit {
    uint32_t time = 0;  // Zero if there was none.
    uint32_t block = 0;
    uint16_t thread = 0;
    Distance spread = kSameThread;  // How far away the others are, if it stands for several.
  };
  struct Cell {
    Visit write, read;
  };

  // How far away the visit was, or kSameThread if it is ordered before the visitor.
  static Distance Unordered(const Visit& visit, const Visitor& visitor);
  void Refine(int shift);

  uint32_t bytes_;
  int shift_ = 0;  // A cell is as wide as the narrowest element so far.
  std::vector<Cell> cells_;
};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_RACES_H_
