#ifndef HLOX_XLA_PJRT_CPU_BUFFER_H_
#define HLOX_XLA_PJRT_CPU_BUFFER_H_

#include <atomic>
#include <memory>

#include "xla/pjrt/common/queued_buffer.h"
#include "xla/pjrt/cpu/device.h"
#include "xla/pjrt/cpu/storage.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::cpu {

class CpuBuffer final : public QueuedBuffer<PjRtBuffer, CpuDevice, Storage> {
 public:
  using QueuedBuffer::QueuedBuffer;

  bool IsReady() const override { return device_->queue().IsDone(producer_) || IsDeleted(); }
  absl::Status BlockHostUntilReady(Interruption* interruption) override;
  void OnReady(std::function<void(absl::Status)> callback) override;
  absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) override;
  absl::StatusOr<std::shared_ptr<void>> AcquireEarlyReference() override;
  void OnContents(std::function<void(absl::StatusOr<std::shared_ptr<void>>)> callback) override;
  void NoteMemoryIsConstant() override;
  absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) override;
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                           Interruption* interruption) override;

  void NoteReader(WorkQueue::Ticket reader) {
    last_reader_.store(reader, std::memory_order_relaxed);
  }

 private:
  absl::StatusOr<std::shared_ptr<void>> AwaitContents(const char* caller,
                                                      Interruption* interruption);

  std::atomic<WorkQueue::Ticket> last_reader_{0};
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_BUFFER_H_
