#include "xla/pjrt/gpu/bfc_allocator.h"

#include <algorithm>

namespace xla::gpu {
namespace {

int64_t RoundDown(int64_t bytes) { return bytes - bytes % BfcAllocator::kAlignment; }

}  // namespace

BfcAllocator::BfcAllocator(RegionSource source, int64_t limit, int64_t first_region_bytes)
    : source_(std::move(source)),
      limit_(RoundDown(limit)),
      next_region_bytes_(RoundDown(first_region_bytes)) {}

void* BfcAllocator::Allocate(int64_t bytes) {
  if (bytes > limit_) return nullptr;
  bytes = RoundDown(bytes + kAlignment - 1);
  std::lock_guard lock(mutex_);
  if (free_.lower_bound({bytes, 0}) == free_.end() && !Extend(bytes)) {
    ReleaseFreeRegions();  // Each is too small, but together they may make room for one that isn't.
    if (!Extend(bytes)) return nullptr;
  }
  const uintptr_t address = free_.extract(free_.lower_bound({bytes, 0})).value().second;
  Chunk& chunk = chunks_.at(address);
  if (chunk.bytes > bytes) {
    chunks_.emplace(address + bytes, Chunk{chunk.bytes - bytes, chunk.region, true});
    free_.emplace(chunk.bytes - bytes, address + bytes);
  }
  chunk = {bytes, chunk.region, false};
  in_use_ += bytes;
  return reinterpret_cast<void*>(address);
}

void BfcAllocator::Free(void* pointer) {
  std::lock_guard lock(mutex_);
  auto chunk = chunks_.find(reinterpret_cast<uintptr_t>(pointer));
  in_use_ -= chunk->second.bytes;
  chunk->second.free = true;
  if (std::next(chunk) != chunks_.end()) JoinIfFree(chunk, std::next(chunk));
  if (chunk != chunks_.begin()) chunk = JoinIfFree(std::prev(chunk), chunk);
  free_.emplace(chunk->second.bytes, chunk->first);
}

// Returns the chunk that now holds `second`'s bytes. A joined chunk is left out of `free_`.
BfcAllocator::Chunks::iterator BfcAllocator::JoinIfFree(Chunks::iterator first,
                                                        Chunks::iterator second) {
  Chunk &low = first->second, &high = second->second;
  if (!low.free || !high.free || low.region != high.region) return second;
  free_.erase({low.bytes, first->first});
  free_.erase({high.bytes, second->first});
  low.bytes += high.bytes;
  chunks_.erase(second);
  return first;
}

bool BfcAllocator::Extend(int64_t bytes) {
  if (bytes > limit_ - reserved_) return false;
  int64_t size = std::clamp(next_region_bytes_, bytes, limit_ - reserved_);
  std::shared_ptr<void> region;
  // Another program may have taken some of the memory since the limit was chosen.
  while ((region = source_(size)) == nullptr) {
    if (size == bytes) return false;
    size = std::max(bytes, RoundDown(size / 10 * 9));
  }
  if (next_region_bytes_ <= limit_ / 2) next_region_bytes_ *= 2;
  const auto address = reinterpret_cast<uintptr_t>(region.get());
  regions_.emplace(address, std::pair(std::move(region), size));
  chunks_.emplace(address, Chunk{size, address, true});
  free_.emplace(size, address);
  reserved_ += size;
  return true;
}

void BfcAllocator::ReleaseFreeRegions() {
  for (auto region = regions_.begin(); region != regions_.end();) {
    const int64_t size = region->second.second;
    if (free_.erase({size, region->first}) == 0) {
      ++region;
      continue;
    }
    chunks_.erase(region->first);
    reserved_ -= size;
    region = regions_.erase(region);
  }
}

BfcAllocator::Stats BfcAllocator::stats() const {
  std::lock_guard lock(mutex_);
  return {in_use_, reserved_, free_.empty() ? 0 : free_.rbegin()->first};
}

}  // namespace xla::gpu
