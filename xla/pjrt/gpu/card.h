// One GPU, as this process uses it: its context, its streams and its pinned memory.
//
// Device memory is ordered by the compute stream. It may be freed as soon as its last use is on
// that stream, and what uses it on another stream must first wait for the compute stream, and must
// then keep it until that use is over.

#ifndef HLOX_XLA_PJRT_GPU_CARD_H_
#define HLOX_XLA_PJRT_GPU_CARD_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla/pjrt/gpu/bfc_allocator.h"
#include "xla/pjrt/gpu/driver_api.h"
#include "xla/pjrt/gpu/event.h"
#include "xla/pjrt/gpu/watcher.h"

namespace xla::gpu {

// CUDA's legacy default stream, on which PyTorch and CuPy work unless they are told otherwise.
inline const CUstream kDefaultStream = reinterpret_cast<CUstream>(1);

inline CUdeviceptr AddressOf(const std::shared_ptr<void>& memory) {
  return reinterpret_cast<CUdeviceptr>(memory.get());
}

// What the driver says of a card, without starting it.
struct CardFigures {
  static absl::StatusOr<CardFigures> Read(int ordinal);

  int ordinal = 0;
  CUdevice device = 0;
  std::string name;
  int major = 0, minor = 0;  // Its compute capability.
  int multiprocessors = 0;
  int shared_bytes = 0;  // For one block.
  int memory_kilohertz = 0, memory_bus_bits = 0;
};

struct CardHandles : CardFigures {
  CUcontext context = nullptr;  // The primary one, which other libraries share.
  CUstream compute = nullptr, upload = nullptr;
  // Downloads of what is ready never queue behind those that wait for a kernel.
  CUstream download = nullptr, prefetch = nullptr;
};

// All clients share it, and it lasts as long as the process.
class Card : public CardHandles {
 public:
  static absl::StatusOr<Card*> Open(int ordinal);
  // The cards that programs are compiled for: those that are open, or else the first.
  static absl::StatusOr<std::vector<CardFigures>> InUse();
  // Keeps the watchers from calling libraries that an exiting process is tearing down.
  static void StopAll();

  // Lets copies between the two go directly, if the hardware can do that.
  void EnableAccessTo(const Card& peer) const;

  // Memory from the driver, or null. Once dropped, it goes back in the watcher's next batch.
  std::shared_ptr<void> AllocateFromDriver(int64_t bytes);
  absl::StatusOr<std::shared_ptr<void>> AllocatePinned(int64_t bytes);
  int64_t pinned_bytes_in_use() const { return pinned_.stats().bytes_in_use; }

  EventPool events;
  Watcher watcher;

 private:
  explicit Card(CardHandles handles);

  BfcAllocator pinned_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_CARD_H_
