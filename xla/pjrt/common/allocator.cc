#include "xla/pjrt/common/allocator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "profiler/lib/memory_events.h"

namespace xla {
namespace {

constexpr int64_t kLargestRequest = int64_t{1} << 47;
constexpr int64_t kSmallestMapped = 32 << 10;
constexpr int64_t kHugePage = 2 << 20;
constexpr int64_t kAlwaysCached = 64 << 20;

// Arrays that start at the same offset in a page fight for the same cache sets, and loads from one
// wait for stores to another. So mapped blocks start at multiples of this step, which spreads them
// evenly both within 4 KB and, where huge pages make that matter, within 64 KB.
constexpr int64_t kStaggerStep = 103 * Allocator::kAlignment;

struct SizeClass {
  int index;
  int64_t capacity;
};

// Multiples of 64 up to 1 KB, and then eight classes for each doubling.
SizeClass Classify(int64_t bytes) {
  const int64_t last = std::max<int64_t>(bytes, 1) - 1;
  const int shift = 60 - __builtin_clzll(last | 512);
  return {static_cast<int>((shift - 6) * 8 + (last >> shift)), ((last >> shift) + 1) << shift};
}

int64_t PageSize() {
  static const int64_t size = sysconf(_SC_PAGESIZE);
  return size;
}

int64_t PhysicalMemory() {
  static const int64_t bytes = sysconf(_SC_PHYS_PAGES) * PageSize();
  return bytes;
}

struct Mapping {
  explicit Mapping(int64_t capacity)
      : alignment(capacity >= kHugePage ? kHugePage : PageSize()),
        stagger_range(capacity >= kHugePage ? 64 << 10 : 4 << 10),
        length((capacity + stagger_range + PageSize() - 1) & -PageSize()) {}

  int64_t alignment, stagger_range, length;
};

void* SystemAllocate(int64_t capacity, uint32_t serial) {
  if (capacity < kSmallestMapped) return std::aligned_alloc(Allocator::kAlignment, capacity);
  const Mapping mapping(capacity);
  const int64_t slack = mapping.alignment - PageSize();
  void* mapped = mmap(nullptr, mapping.length + slack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const int64_t before = -reinterpret_cast<uintptr_t>(mapped) & (mapping.alignment - 1);
  char* start = static_cast<char*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  if (before < slack) munmap(start + mapping.length, slack - before);
  if (capacity >= kHugePage) madvise(start, mapping.length, MADV_HUGEPAGE);
  return start + serial * kStaggerStep % mapping.stagger_range;
}

void SystemFree(void* data, int64_t capacity) {
  if (capacity < kSmallestMapped) return std::free(data);
  const Mapping mapping(capacity);
  const uintptr_t offset = reinterpret_cast<uintptr_t>(data) & (mapping.alignment - 1);
  munmap(static_cast<char*>(data) - offset, mapping.length);
}

profiler::MemoryEvent Event(const void* data, int64_t bytes, const Allocator::Stats& stats) {
  return {"cpu",
          data,
          bytes,
          Classify(bytes).capacity,
          stats.bytes_in_use,
          stats.peak_bytes_in_use,
          std::max<int64_t>(PhysicalMemory() - stats.bytes_in_use, 0)};
}

}  // namespace

struct Allocator::Block {
  Links by_size;
  Links all;
  int64_t capacity;
};

void Allocator::Links::Push(Links* entry) {
  entry->older = older;
  entry->newer = this;
  older->newer = entry;
  older = entry;
}

void Allocator::Links::Unlink() {
  older->newer = newer;
  newer->older = older;
}

Allocator& Allocator::Default() {
  static Allocator* const allocator = [] {
    pthread_atfork([] { Default().mutex_.lock(); }, [] { Default().mutex_.unlock(); },
                   [] { Default().mutex_.unlock(); });
    return new Allocator(std::min(PhysicalMemory() / 8, int64_t{1} << 30));
  }();
  return *allocator;
}

void* Allocator::Allocate(int64_t bytes) {
  if (bytes < 0 || bytes > kLargestRequest) return nullptr;
  const SizeClass size = Classify(bytes);
  std::unique_lock lock(mutex_);
  void* data = nullptr;
  if (Links& list = by_size_[size.index]; list.older != &list) {
    data = list.older;
    Remove(reinterpret_cast<Block*>(list.older));
  } else {
    // When sizes keep changing, the cache must not grow far beyond what the program ever uses.
    TrimTo(std::max(kAlwaysCached, stats_.peak_bytes_in_use), lock);
    const uint32_t serial = size.capacity < kSmallestMapped ? 0 : ++fresh_blocks_;
    lock.unlock();
    data = SystemAllocate(size.capacity, serial);
    if (data == nullptr) {
      Trim();
      data = SystemAllocate(size.capacity, serial);
      if (data == nullptr) return nullptr;
    }
    lock.lock();
  }
  ++stats_.num_allocs;
  stats_.bytes_in_use += bytes;
  stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use);
  // Under the lock, so that the events are in the order of the totals that they report.
  if (profiler::MemoryIsTraced()) profiler::TraceAllocation(Event(data, bytes, stats_));
  return data;
}

void Allocator::Free(void* data, int64_t bytes) {
  const SizeClass size = Classify(bytes);
  std::unique_lock lock(mutex_);
  stats_.bytes_in_use -= bytes;
  if (profiler::MemoryIsTraced()) profiler::TraceDeallocation(Event(data, bytes, stats_));
  if (size.capacity > cache_limit_) {
    lock.unlock();
    return SystemFree(data, size.capacity);
  }
  auto* block = new (data) Block{{}, {}, size.capacity};
  by_size_[size.index].Push(&block->by_size);
  all_.Push(&block->all);
  stats_.bytes_cached += size.capacity;
  TrimTo(cache_limit_, lock);
}

void Allocator::Remove(Block* block) {
  block->by_size.Unlink();
  block->all.Unlink();
  stats_.bytes_cached -= block->capacity;
}

void Allocator::TrimTo(int64_t bytes, std::unique_lock<std::mutex>& lock) {
  while (stats_.bytes_cached > bytes) {
    char* links = reinterpret_cast<char*>(all_.newer);
    auto* oldest = reinterpret_cast<Block*>(links - offsetof(Block, all));
    Remove(oldest);
    lock.unlock();
    SystemFree(oldest, oldest->capacity);
    lock.lock();
  }
}

void Allocator::Trim() {
  std::unique_lock lock(mutex_);
  TrimTo(0, lock);
}

Allocator::Stats Allocator::stats() {
  std::lock_guard lock(mutex_);
  return stats_;
}

void Allocator::ResetPeak() {
  std::lock_guard lock(mutex_);
  stats_.peak_bytes_in_use = stats_.bytes_in_use;
}

}  // namespace xla
