#ifndef HLOX_XLA_PJRT_CPU_BUFFER_H_
#define HLOX_XLA_PJRT_CPU_BUFFER_H_

#include <atomic>
#include <memory>
#include <mutex>

#include "xla/pjrt/cpu/device.h"
#include "xla/pjrt/cpu/storage.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::cpu {

class CpuBuffer final : public PjRtBuffer {
 public:
  // `producer` is the run that fills the storage, or 0 if it is full already.
  CpuBuffer(const ArrayShape& shape, CpuDevice* device, std::shared_ptr<Storage> storage,
            WorkQueue::Ticket producer = 0)
      : shape_(shape), device_(device), producer_(producer), storage_(std::move(storage)) {}

  const ArrayShape& shape() const override { return shape_; }
  CpuDevice* device() const override { return device_; }
  void Delete() override;
  bool IsDeleted() const override { return deleted_.load(std::memory_order_relaxed); }
  bool IsReady() const override { return device_->queue().IsDone(producer_) || IsDeleted(); }
  absl::Status BlockHostUntilReady(Interruption* interruption) override;
  void OnReady(std::function<void(absl::Status)> callback) override;
  absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) override;
  absl::Status PrepareToWait(bool may_block) override {
    return device_->queue().PrepareToWait(producer_, may_block);
  }
  absl::StatusOr<std::shared_ptr<void>> AcquireEarlyReference() override;
  void OnContents(std::function<void(absl::StatusOr<std::shared_ptr<void>>)> callback) override;
  absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) override;
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                           Interruption* interruption) override;

  // Null once the buffer is deleted or donated.
  std::shared_ptr<Storage> storage() const;
  // An error if the process was forked while the buffer was being computed.
  absl::Status CheckNotLost() const;
  void NoteReader(WorkQueue::Ticket reader) {
    last_reader_.store(reader, std::memory_order_relaxed);
  }

 private:
  absl::StatusOr<std::shared_ptr<Storage>> StorageFor(const char* caller) const;
  absl::StatusOr<std::shared_ptr<void>> AwaitContents(const char* caller,
                                                      Interruption* interruption);

  const ArrayShape shape_;
  CpuDevice* const device_;
  const WorkQueue::Ticket producer_;
  std::atomic<WorkQueue::Ticket> last_reader_{0};
  std::atomic<bool> deleted_{false};
  mutable std::mutex mutex_;
  std::shared_ptr<Storage> storage_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_BUFFER_H_
