#include "xla/pjrt/cpu/buffer.h"

#include "absl/strings/str_cat.h"

namespace xla::cpu {
namespace {

absl::Status DeletedError(const char* caller, const ArrayShape& shape) {
  return absl::InvalidArgumentError(
      absl::StrCat(caller, " called on deleted or donated buffer ", shape.ToString()));
}

}  // namespace

std::shared_ptr<Storage> CpuBuffer::storage() const {
  std::lock_guard lock(mutex_);
  return storage_;
}

void CpuBuffer::Delete() {
  std::shared_ptr<Storage> released;  // Destroyed outside the lock, since that may run any code.
  std::lock_guard lock(mutex_);
  released.swap(storage_);
  deleted_.store(true, std::memory_order_relaxed);
}

absl::Status CpuBuffer::CheckNotLost() const {
  if (!device_->queue().WasLost(producer_)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "The buffer ", shape_.ToString(), " was still being computed when this process was forked"));
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AwaitContents(const char* caller,
                                                               Interruption* interruption) {
  const std::shared_ptr<Storage> held = storage();
  if (held == nullptr) return DeletedError(caller, shape_);
  if (absl::Status waited = device_->queue().Await(producer_, interruption); !waited.ok())
    return waited;
  if (absl::Status present = CheckNotLost(); !present.ok()) return present;
  if (!held->error.ok()) return held->error;
  return std::shared_ptr<void>(held, held->data());
}

absl::Status CpuBuffer::BlockHostUntilReady(Interruption* interruption) {
  return AwaitContents("BlockHostUntilReady()", interruption).status();
}

void CpuBuffer::OnReady(std::function<void(absl::Status)> callback) {
  const std::shared_ptr<Storage> held = storage();
  if (held == nullptr) return callback(DeletedError("OnReady()", shape_));
  if (absl::Status present = CheckNotLost(); !present.ok()) return callback(present);
  device_->queue().WhenDone(producer_, [held, callback] { callback(held->error); });
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AcquireExternalReference(
    Interruption* interruption) {
  return AwaitContents("CopyToHost()", interruption);
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::ReleaseOwnership(Interruption* interruption) {
  auto contents = AwaitContents("ReleaseOwnership()", interruption);
  if (!contents.ok()) return contents;
  if (absl::Status waited = device_->queue().Await(last_reader_, interruption); !waited.ok())
    return waited;
  Delete();
  return contents;
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> CpuBuffer::CopyToDevice(PjRtDevice* device,
                                                                    Interruption* interruption) {
  const auto contents = AwaitContents("CopyToDevice()", interruption);
  if (!contents.ok()) return contents.status();
  return device->client()->BufferFromHostBuffer(contents->get(), shape_.type, shape_.dimensions,
                                                shape_.ByteStrides(), nullptr, device);
}

}  // namespace xla::cpu
