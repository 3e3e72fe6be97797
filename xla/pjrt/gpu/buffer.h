// An array in a GPU's memory.

#ifndef HLOX_XLA_PJRT_GPU_BUFFER_H_
#define HLOX_XLA_PJRT_GPU_BUFFER_H_

#include <memory>
#include <mutex>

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

class GpuBuffer final : public Buffer {
 public:
  // `producer` is the queued run that fills in the storage, or 0.
  GpuBuffer(const ArrayShape& shape, GpuDevice* device, std::shared_ptr<Storage> storage,
            cpu::WorkQueue::Ticket producer = 0)
      : shape_(shape), device_(device), producer_(producer), storage_(std::move(storage)) {}

  // A row-major copy of elements that are `byte_strides` apart. It returns once they are read.
  static absl::StatusOr<std::unique_ptr<PjRtBuffer>> FromHost(const void* data,
                                                              const ArrayShape& shape,
                                                              const Dimensions& byte_strides,
                                                              GpuDevice* device);

  const ArrayShape& shape() const override { return shape_; }
  GpuDevice* device() const override { return device_; }
  void Delete() override;
  bool IsDeleted() const override { return storage() == nullptr; }
  bool IsReady() const override;
  absl::Status BlockHostUntilReady(Interruption* interruption) override;
  void OnReady(std::function<void(absl::Status)> callback) override;
  absl::Status PrepareToWait(bool may_block) override {
    return device_->queue().PrepareToWait(producer_, may_block);
  }
  absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) override;
  absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) override;
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                           Interruption* interruption) override;

  absl::StatusOr<std::shared_ptr<void>> Export(ForeignStream consumer, bool take_ownership,
                                               Interruption* interruption) override;
  absl::Status CopyToHost(void* host, Interruption* interruption) override;
  void Prefetch() override;

  // Null once the buffer is deleted or donated.
  std::shared_ptr<Storage> storage() const;

 private:
  // Waits until the work that defines the contents is on a stream.
  absl::StatusOr<std::shared_ptr<Storage>> AwaitLaunch(const char* caller,
                                                       Interruption* interruption) const;
  absl::StatusOr<std::shared_ptr<Storage>> CopyToGpu(std::shared_ptr<Storage> source,
                                                     GpuDevice& device) const;

  const ArrayShape shape_;
  GpuDevice* const device_;
  const cpu::WorkQueue::Ticket producer_;
  mutable std::mutex mutex_;
  std::shared_ptr<Storage> storage_;
  std::shared_ptr<Staged> prefetched_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_BUFFER_H_
