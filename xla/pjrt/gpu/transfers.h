// Copies between the host and a device, through pinned memory.

#ifndef HLOX_XLA_PJRT_GPU_TRANSFERS_H_
#define HLOX_XLA_PJRT_GPU_TRANSFERS_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "xla/pjrt/common/host_memory.h"
#include "xla/pjrt/gpu/card.h"
#include "xla/service/array_shape.h"

namespace xla::gpu {

// Puts the copy on `stream`, and returns once `from` has been read.
absl::Status Upload(Card& card, CUstream stream, const void* from, CUdeviceptr to, int64_t bytes);

// The same, for elements that are `byte_strides` apart. `to` gets the layout of `shape`.
absl::Status UploadStrided(Card& card, CUstream stream, const void* from,
                           const Dimensions& byte_strides, const ArrayShape& shape, CUdeviceptr to);

// `from` must be ready. It returns when `to` is.
absl::Status Download(Card& card, CUdeviceptr from, void* to, int64_t bytes);

// A copy into pinned memory, which is there once the event is done.
struct Staged {
  std::shared_ptr<void> memory;
  std::shared_ptr<Event> done;
};
absl::StatusOr<Staged> StartDownload(Card& card, CUstream stream, CUdeviceptr from, int64_t bytes);

// Whether that much pinned memory can be spared for a copy that nobody is waiting for yet.
bool HasRoomToPrefetch(const Card& card, int64_t bytes);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_TRANSFERS_H_
