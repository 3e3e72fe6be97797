#include "xla/pjrt/gpu/allocator.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "profiler/lib/memory_events.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

constexpr int64_t kFirstGrowingRegion = 2 << 20;

}  // namespace

absl::StatusOr<std::shared_ptr<Allocator>> Allocator::Make(Card& card,
                                                           const AllocatorConfig& config) {
  card.watcher.Drain();  // An earlier client's memory may be on its way back.
  ScopedContext context(card.context);
  size_t free = 0, total = 0;
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemGetInfo, &free, &total));
  std::shared_ptr<Allocator> allocator(new Allocator(card));
  const int64_t limit = config.bfc ? static_cast<int64_t>(free * config.memory_fraction) : total;
  allocator->stats_.bytes_limit = limit;
  allocator->name_ = absl::StrCat("GPU_", card.ordinal, config.bfc ? "_bfc" : "_platform");
  if (config.bfc) {
    allocator->bfc_.emplace([&card](int64_t bytes) { return card.AllocateFromDriver(bytes); },
                            limit, config.preallocate ? limit : kFirstGrowingRegion);
  }
  return allocator;
}

absl::StatusOr<std::shared_ptr<void>> Allocator::Allocate(int64_t bytes) {
  if (bytes == 0) return std::shared_ptr<void>();
  if (bytes > stats_.bytes_limit) return OutOfMemory(bytes);
  if (std::shared_ptr<void> memory = TryAllocate(bytes)) return memory;
  card_.watcher.Drain();
  if (std::shared_ptr<void> memory = TryAllocate(bytes)) return memory;
  return OutOfMemory(bytes);
}

std::shared_ptr<void> Allocator::TryAllocate(int64_t bytes) {
  // Kernels update narrow elements through the whole word that holds them.
  std::shared_ptr<void> direct = bfc_ ? nullptr : card_.AllocateFromDriver((bytes + 3) / 4 * 4);
  void* const address = bfc_ ? bfc_->Allocate(bytes) : direct.get();
  if (address == nullptr) return nullptr;
  Count(address, bytes);
  auto release = [self = shared_from_this(), direct = std::move(direct), bytes](void* address) {
    self->Count(address, -bytes);
    if (self->bfc_) self->bfc_->Free(address);
  };
  return std::shared_ptr<void>(address, std::move(release));
}

void Allocator::Count(void* address, int64_t bytes) {
  std::lock_guard lock(mutex_);
  stats_.num_allocs += bytes > 0;
  const int64_t in_use = stats_.bytes_in_use += bytes;
  const int64_t peak = stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, in_use);
  if (!profiler::MemoryIsTraced()) return;
  const auto trace = bytes > 0 ? profiler::TraceAllocation : profiler::TraceDeallocation;
  const int64_t size = std::abs(bytes);
  trace({name_, address, size, size, in_use, peak, stats_.bytes_limit - in_use});
}

absl::Status Allocator::OutOfMemory(int64_t bytes) {
  // The driver also refuses once a kernel has failed, which is then the thing to report.
  ScopedContext context(card_.context);
  size_t free = 0, total = 0;
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemGetInfo, &free, &total));
  const MemoryStats stats = Stats(false);
  return absl::ResourceExhaustedError(absl::StrCat(
      "Out of memory allocating ", bytes, " bytes on GPU ", card_.ordinal, ": ", stats.bytes_in_use,
      " bytes are in use, and the limit is ", stats.bytes_limit,
      bfc_ ? absl::StrCat(". The largest free chunk has ", bfc_->stats().largest_free_bytes) : "",
      ". The driver has ", free, " of ", total, " bytes free"));
}

MemoryStats Allocator::Stats(bool reset_peak) {
  card_.watcher.Collect();
  const int64_t reserved = bfc_ ? bfc_->stats().bytes_reserved : 0;
  std::lock_guard lock(mutex_);
  MemoryStats stats = stats_;
  stats.bytes_cached = std::max<int64_t>(reserved - stats.bytes_in_use, 0);
  if (reset_peak) stats_.peak_bytes_in_use = stats_.bytes_in_use;
  return stats;
}

}  // namespace xla::gpu
