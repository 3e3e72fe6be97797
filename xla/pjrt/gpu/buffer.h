// An array in a GPU's memory.

#ifndef HLOX_XLA_PJRT_GPU_BUFFER_H_
#define HLOX_XLA_PJRT_GPU_BUFFER_H_

#include <memory>

#include "xla/pjrt/common/queued_buffer.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/transfers.h"

namespace xla::gpu {

// The memory of a buffer, shared by the runs and views that use it. A run fills in its outputs'
// once its steps are on the stream, and after that nothing changes until it is donated.
struct Storage {
  std::shared_ptr<void> memory;    // Points to the device's memory.
  bool is_foreign = false;         // Whether it is another library's, and so is never written.
  std::shared_ptr<Event> defined;  // When the contents are there, unless there is an error.
  absl::Status error;
};

class GpuBuffer final : public QueuedBuffer<Buffer, GpuDevice, Storage> {
 public:
  using QueuedBuffer::QueuedBuffer;

  // A row-major copy of elements that are `byte_strides` apart. It returns once they are read.
  static absl::StatusOr<std::unique_ptr<PjRtBuffer>> FromHost(const void* data,
                                                              const ArrayShape& shape,
                                                              const Dimensions& byte_strides,
                                                              GpuDevice* device);

  void Delete() override;
  bool IsReady() const override;
  absl::Status BlockHostUntilReady(Interruption* interruption) override;
  void OnReady(std::function<void(absl::Status)> callback) override;
  absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) override;
  absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) override;
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                           Interruption* interruption) override;

  absl::StatusOr<std::shared_ptr<void>> Export(ForeignStream consumer, bool take_ownership,
                                               Interruption* interruption) override;
  absl::Status CopyToHost(void* host, Interruption* interruption) override;
  void Prefetch() override;

 private:
  // Waits until the work that defines the contents is on a stream.
  absl::StatusOr<std::shared_ptr<Storage>> AwaitLaunch(const char* caller,
                                                       Interruption* interruption) const;
  absl::StatusOr<std::shared_ptr<Storage>> CopyToGpu(std::shared_ptr<Storage> source,
                                                     GpuDevice& device) const;

  std::shared_ptr<Staged> prefetched_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_BUFFER_H_
