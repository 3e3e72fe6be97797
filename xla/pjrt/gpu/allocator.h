// The memory of one client on one device.

#ifndef HLOX_XLA_PJRT_GPU_ALLOCATOR_H_
#define HLOX_XLA_PJRT_GPU_ALLOCATOR_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "xla/pjrt/gpu/bfc_allocator.h"
#include "xla/pjrt/gpu/card.h"
#include "xla/pjrt/gpu/client.h"

namespace xla::gpu {

class Allocator : public std::enable_shared_from_this<Allocator> {
 public:
  static absl::StatusOr<std::shared_ptr<Allocator>> Make(Card& card, const AllocatorConfig& config);

  // The pointer is a device address, and null for no bytes. It may be dropped, from any thread, as
  // soon as the memory's last use is on the compute stream. That never waits.
  absl::StatusOr<std::shared_ptr<void>> Allocate(int64_t bytes);

  MemoryStats Stats(bool reset_peak);

 private:
  explicit Allocator(Card& card) : card_(card) {}

  std::shared_ptr<void> TryAllocate(int64_t bytes);
  absl::Status OutOfMemory(int64_t bytes);
  // `bytes` is negative for a release.
  void Count(void* address, int64_t bytes);

  Card& card_;
  std::string name_;                 // In profiles.
  std::optional<BfcAllocator> bfc_;  // Without it, each allocation is the driver's.
  std::mutex mutex_;
  MemoryStats stats_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_ALLOCATOR_H_
