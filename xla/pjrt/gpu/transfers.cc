#include "xla/pjrt/gpu/transfers.h"

#include <algorithm>
#include <cstring>

#include "xla/pjrt/common/strided_copy.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

// The host fills or empties one piece while the device moves another.
constexpr int64_t kPieceBytes = 2 << 20;
// A host that has run this far ahead of the device waits for it.
constexpr int64_t kMostPinnedBytes = 256 << 20;

}  // namespace

absl::Status Upload(Card& card, CUstream stream, const void* from, CUdeviceptr to, int64_t bytes) {
  ScopedContext context(card.context);
  for (int64_t offset = 0; offset < bytes; offset += kPieceBytes) {
    const int64_t size = std::min(kPieceBytes, bytes - offset);
    if (card.pinned_bytes_in_use() > kMostPinnedBytes) card.watcher.Drain();
    HLOX_ASSIGN_OR_RETURN(std::shared_ptr<void> piece, card.AllocatePinned(size));
    std::memcpy(piece.get(), static_cast<const char*>(from) + offset, size);
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemcpyHtoDAsync, to + offset, piece.get(), size, stream));
    if (stream == card.compute) {
      card.watcher.ReleaseAfterCompute(std::move(piece));
    } else {
      HLOX_ASSIGN_OR_RETURN(std::shared_ptr<Event> done, card.events.Record(stream));
      card.watcher.ReleaseAfter(std::move(done), std::move(piece));
    }
  }
  return absl::OkStatus();
}

absl::Status UploadStrided(Card& card, CUstream stream, const void* from,
                           const Dimensions& byte_strides, const ArrayShape& shape,
                           CUdeviceptr to) {
  const int64_t bytes = shape.ByteSize();
  if (bytes == 0 || HasLayoutOf(byte_strides, shape)) {
    return Upload(card, stream, from, to, bytes);
  }
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<void> dense, AllocateOnHost(bytes));
  StridedCopy(from, byte_strides, shape, dense.get());
  return Upload(card, stream, dense.get(), to, bytes);
}

absl::StatusOr<Staged> StartDownload(Card& card, CUstream stream, CUdeviceptr from, int64_t bytes) {
  ScopedContext context(card.context);
  Staged staged;
  HLOX_ASSIGN_OR_RETURN(staged.memory, card.AllocatePinned(bytes));
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(MemcpyDtoHAsync, staged.memory.get(), from, bytes, stream));
  HLOX_ASSIGN_OR_RETURN(staged.done, card.events.Record(stream));
  return staged;
}

absl::Status Download(Card& card, CUdeviceptr from, void* to, int64_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  const auto size_at = [&](int64_t offset) { return std::min(kPieceBytes, bytes - offset); };
  absl::StatusOr<Staged> next = StartDownload(card, card.download, from, size_at(0));
  for (int64_t offset = 0; offset < bytes; offset += kPieceBytes) {
    HLOX_ASSIGN_OR_RETURN(const Staged piece, std::move(next));
    if (const int64_t later = offset + kPieceBytes; later < bytes) {
      next = StartDownload(card, card.download, from + later, size_at(later));
    }
    HLOX_RETURN_IF_ERROR(piece.done->Await());
    std::memcpy(static_cast<char*>(to) + offset, piece.memory.get(), size_at(offset));
  }
  return absl::OkStatus();
}

bool HasRoomToPrefetch(const Card& card, int64_t bytes) {
  return bytes <= kMostPinnedBytes / 2 - card.pinned_bytes_in_use();
}

}  // namespace xla::gpu
