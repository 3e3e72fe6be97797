// A client whose buffers are on NVIDIA GPUs, and what it offers beyond the PjRt interface.

#ifndef HLOX_XLA_PJRT_GPU_CLIENT_H_
#define HLOX_XLA_PJRT_GPU_CLIENT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "xla/pjrt/pjrt_client.h"

namespace xla::distributed {
class World;
}

namespace xla::gpu {

struct AllocatorConfig {
  bool bfc = true;               // Otherwise each allocation is the driver's.
  double memory_fraction = 0.9;  // Of the memory that is free when the client is made.
  bool preallocate = true;       // Whether the first allocation takes all of that.
};

struct ClientOptions {
  // Names the Compiler.
  std::string platform = "gpu";
  // If it is false, Execute returns only when the run has ended.
  bool asynchronous = true;
  AllocatorConfig allocator;
  // With one, every process makes its client at the same point, and each sees all the devices.
  distributed::World* world = nullptr;
  std::vector<int> visible_cards;  // By CUDA's numbers. Empty for all.
  // For processes that share a machine: the one of those to use, modulo their number.
  std::optional<int> only_card;
};

// NotFound if there is no driver, or no GPU.
absl::StatusOr<std::unique_ptr<PjRtClient>> MakeClient(const ClientOptions& options,
                                                       Interruption* interruption = nullptr);

// For a process that is about to exit: from now on, nothing is released in the background.
void ShutDown();

struct MemoryStats {
  int64_t bytes_in_use = 0;  // As requested, without rounding.
  int64_t peak_bytes_in_use = 0;
  int64_t bytes_cached = 0;
  int64_t bytes_limit = 0;
  int64_t num_allocs = 0;
};

// A stream as DLPack numbers it: 1 and 2 are CUDA's default streams, and others are addresses.
using ForeignStream = std::optional<uintptr_t>;
inline constexpr uintptr_t kLegacyStream = 1;

// The devices in this process are of this class.
class Device : public PjRtDevice {
 public:
  virtual int ordinal() const = 0;  // CUDA's number for it.
  virtual MemoryStats Stats(bool reset_peak) = 0;

  // A buffer of this device's memory, once the legacy default stream has got as far as it is now.
  // It shares the memory, and keeps `owner`, if that is aligned as the client's own is.
  virtual absl::StatusOr<std::unique_ptr<PjRtBuffer>> Import(const ArrayShape& shape, void* address,
                                                             std::shared_ptr<void> owner) = 0;
};

// Their buffers are of this one. AcquireExternalReference and ReleaseOwnership give a copy on the
// host.
class Buffer : public PjRtBuffer {
 public:
  // The device's memory, which stays valid while the pointer is held. Later work on `consumer`
  // waits for the contents, or without one, this call does. Taking ownership deletes the buffer.
  virtual absl::StatusOr<std::shared_ptr<void>> Export(ForeignStream consumer, bool take_ownership,
                                                       Interruption* interruption) = 0;

  // Waits for the contents, and writes them to `host` in the buffer's layout.
  virtual absl::Status CopyToHost(void* host, Interruption* interruption) = 0;
  // Makes the next copy to the host quicker, if there is pinned memory to spare.
  virtual void Prefetch() = 0;
};

// Null for those of other platforms.
Device* AsGpu(PjRtDevice* device);
Buffer* AsGpu(PjRtBuffer* buffer);

// `target` is a `void(CUstream, void** buffers, const char* opaque, size_t length)`. From API
// version 2 on, it also takes an XlaCustomCallStatus*.
void RegisterCustomCallTarget(const std::string& name, void* target);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_CLIENT_H_
