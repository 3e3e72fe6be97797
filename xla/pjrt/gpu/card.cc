#include "xla/pjrt/gpu/card.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

constexpr int kOldestGeneration = 8;  // As in xla/backends/gpu/target.py.
constexpr int64_t kFirstPinnedRegion = 2 << 20;
constexpr int64_t kNoLimit = int64_t{1} << 50;  // Transfers hold themselves back.

struct Registry {
  std::mutex mutex;
  std::map<int, Card*> cards;
};

Registry& Cards() {
  static auto* registry = new Registry;
  return *registry;
}

absl::StatusOr<CardHandles> OpenHandles(int ordinal) {
  HLOX_ASSIGN_OR_RETURN(const CardFigures figures, CardFigures::Read(ordinal));
  CardHandles card{figures};
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DevicePrimaryCtxRetain, &card.context, card.device));
  ScopedContext context(card.context);
  for (CUstream* stream : {&card.compute, &card.upload, &card.download, &card.prefetch}) {
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(StreamCreate, stream, kStreamNonBlocking));
  }
  return card;
}

std::shared_ptr<void> PinnedRegion(CUcontext owner, int64_t bytes) {
  ScopedContext context(owner);
  void* memory = nullptr;
  if (Driver().MemHostAlloc(&memory, bytes, kHostAllocPortable) != kSuccess) return nullptr;
  return std::shared_ptr<void>(memory, [owner](void* memory) {
    ScopedContext context(owner);
    Driver().MemFreeHost(memory);
  });
}

}  // namespace

absl::StatusOr<CardFigures> CardFigures::Read(int ordinal) {
  CardFigures card{ordinal};
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGet, &card.device, ordinal));
  char name[256] = {};
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGetName, name, sizeof(name) - 1, card.device));
  card.name = name;
  for (const auto& [value, attribute] : {std::pair(&card.major, kComputeCapabilityMajor),
                                         std::pair(&card.minor, kComputeCapabilityMinor),
                                         std::pair(&card.multiprocessors, kMultiprocessorCount),
                                         std::pair(&card.shared_bytes, kSharedBytesPerBlock),
                                         std::pair(&card.memory_kilohertz, kMemoryKilohertz),
                                         std::pair(&card.memory_bus_bits, kMemoryBusBits)}) {
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGetAttribute, value, attribute, card.device));
  }
  if (card.major >= kOldestGeneration) return card;
  return NoGpuError(absl::StrCat("GPU ", ordinal, " (", card.name, ") has compute capability ",
                                 card.major, ".", card.minor, ", below ", kOldestGeneration,
                                 ".0. CUDA_VISIBLE_DEVICES can hide it"));
}

Card::Card(CardHandles handles)
    : CardHandles(std::move(handles)),
      events(context),
      watcher(events, compute),
      pinned_([this](int64_t bytes) { return PinnedRegion(context, bytes); }, kNoLimit,
              kFirstPinnedRegion) {}

absl::StatusOr<Card*> Card::Open(int ordinal) {
  std::lock_guard lock(Cards().mutex);
  std::map<int, Card*>& cards = Cards().cards;
  if (const auto found = cards.find(ordinal); found != cards.end()) return found->second;
  HLOX_ASSIGN_OR_RETURN(CardHandles handles, OpenHandles(ordinal));
  // Handlers run last first, so this one comes before the driver's own.
  if (cards.empty()) std::atexit(StopAll);
  return cards[ordinal] = new Card(std::move(handles));
}

absl::StatusOr<std::vector<CardFigures>> Card::InUse() {
  HLOX_RETURN_IF_ERROR(LoadDriver());
  std::vector<CardFigures> found;
  std::lock_guard lock(Cards().mutex);
  for (const auto& [ordinal, card] : Cards().cards) found.push_back(*card);
  if (found.empty()) {
    HLOX_ASSIGN_OR_RETURN(found.emplace_back(), CardFigures::Read(0));
  }
  return found;
}

void Card::StopAll() {
  if (!CheckNotForked().ok()) return;  // A forked child has no threads.
  std::lock_guard lock(Cards().mutex);
  for (const auto& [ordinal, card] : Cards().cards) card->watcher.Stop();
}

void Card::EnableAccessTo(const Card& peer) const {
  int possible = 0;
  Driver().DeviceCanAccessPeer(&possible, device, peer.device);
  ScopedContext current(context);
  if (possible != 0) Driver().CtxEnablePeerAccess(peer.context, 0);  // It may be enabled already.
}

std::shared_ptr<void> Card::AllocateFromDriver(int64_t bytes) {
  ScopedContext current(context);
  CUdeviceptr address = 0;
  if (Driver().MemAlloc(&address, bytes) != kSuccess) return nullptr;
  const auto free = [this](void* memory) {
    ScopedContext current(context);
    Driver().MemFree(reinterpret_cast<CUdeviceptr>(memory));
  };
  return std::shared_ptr<void>(reinterpret_cast<void*>(address), [this, free](void* memory) {
    watcher.ReleaseAfterCompute(std::shared_ptr<void>(memory, free));
  });
}

absl::StatusOr<std::shared_ptr<void>> Card::AllocatePinned(int64_t bytes) {
  void* memory = pinned_.Allocate(bytes);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("Out of memory allocating ", bytes, " bytes of pinned host memory"));
  }
  return std::shared_ptr<void>(memory, [this](void* memory) { pinned_.Free(memory); });
}

}  // namespace xla::gpu
