// Best fit with coalescing: cuts large regions into chunks, and joins free neighbours again.
// It never touches the memory, so that may be a device's or the host's.

#ifndef HLOX_XLA_PJRT_GPU_BFC_ALLOCATOR_H_
#define HLOX_XLA_PJRT_GPU_BFC_ALLOCATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

namespace xla::gpu {

class BfcAllocator {
 public:
  static constexpr int64_t kAlignment = 256;

  // Gives that many bytes, aligned to kAlignment, or null. Dropping the pointer returns them.
  using RegionSource = std::function<std::shared_ptr<void>(int64_t bytes)>;

  struct Stats {
    int64_t bytes_in_use = 0;
    int64_t bytes_reserved = 0;  // In all regions.
    int64_t largest_free_bytes = 0;
  };

  // Regions are taken when they are needed. Each is twice the last, up to `limit` bytes in all.
  BfcAllocator(RegionSource source, int64_t limit, int64_t first_region_bytes);

  // Null if there is no room. `bytes` must be positive.
  void* Allocate(int64_t bytes);
  void Free(void* pointer);

  Stats stats() const;

 private:
  struct Chunk {
    int64_t bytes;
    uintptr_t region;  // Chunks of two regions never join, even if they touch.
    bool free;
  };
  using Chunks = std::map<uintptr_t, Chunk>;

  bool Extend(int64_t bytes);
  void ReleaseFreeRegions();
  Chunks::iterator JoinIfFree(Chunks::iterator first, Chunks::iterator second);

  const RegionSource source_;
  const int64_t limit_;

  mutable std::mutex mutex_;
  int64_t next_region_bytes_;
  int64_t in_use_ = 0;
  int64_t reserved_ = 0;
  std::map<uintptr_t, std::pair<std::shared_ptr<void>, int64_t>> regions_;  // With their sizes.
  Chunks chunks_;
  std::set<std::pair<int64_t, uintptr_t>> free_;  // By size, and then by address.
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_BFC_ALLOCATOR_H_
