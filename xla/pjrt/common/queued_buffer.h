// What a buffer is on every platform whose devices have a WorkQueue: a share in some storage, and
// the ticket of the run that fills it.

#ifndef HLOX_XLA_PJRT_COMMON_QUEUED_BUFFER_H_
#define HLOX_XLA_PJRT_COMMON_QUEUED_BUFFER_H_

#include <atomic>
#include <memory>
#include <mutex>

#include "base/status_macros.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/service/array_shape.h"

namespace xla {

// `Interface` is PjRtBuffer or a subclass of it.
template <typename Interface, typename Device, typename Storage>
class QueuedBuffer : public Interface {
 public:
  // `producer` is the queued run that fills the storage, or 0.
  QueuedBuffer(const ArrayShape& shape, Device* device, std::shared_ptr<Storage> storage,
               WorkQueue::Ticket producer = 0)
      : shape_(shape), device_(device), producer_(producer), storage_(std::move(storage)) {}

  const ArrayShape& shape() const final { return shape_; }
  Device* device() const final { return device_; }
  bool IsDeleted() const final { return deleted_.load(std::memory_order_relaxed); }
  absl::Status PrepareToWait(bool may_block) final {
    return device_->queue().PrepareToWait(producer_, may_block);
  }

  void Delete() override {
    std::shared_ptr<Storage> released;  // Destroyed outside the lock, since that may run any code.
    std::lock_guard lock(mutex_);
    released.swap(storage_);
    deleted_.store(true, std::memory_order_relaxed);
  }

  // Null once the buffer is deleted or donated.
  std::shared_ptr<Storage> storage() const {
    std::lock_guard lock(mutex_);
    return storage_;
  }

  absl::Status CheckNotLost() const {
    if (!device_->queue().WasLost(producer_)) return absl::OkStatus();
    return absl::FailedPreconditionError(
        absl::StrCat("The buffer ", shape_.ToString(),
                     " was still being computed when this process was forked"));
  }

 protected:
  absl::StatusOr<std::shared_ptr<Storage>> StorageFor(const char* caller) const {
    std::shared_ptr<Storage> held = storage();
    if (held == nullptr) {
      return hlox::InvalidArgument(caller, " called on deleted or donated buffer ",
                                   shape_.ToString());
    }
    HLOX_RETURN_IF_ERROR(CheckNotLost());
    return held;
  }

  const ArrayShape shape_;
  Device* const device_;
  const WorkQueue::Ticket producer_;
  mutable std::mutex mutex_;

 private:
  std::atomic<bool> deleted_{false};
  std::shared_ptr<Storage> storage_;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_QUEUED_BUFFER_H_
