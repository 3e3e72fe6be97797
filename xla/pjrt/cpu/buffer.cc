#include "xla/pjrt/cpu/buffer.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/remote_device.h"

namespace xla::cpu {
namespace {

absl::StatusOr<std::shared_ptr<void>> ContentsOf(const std::shared_ptr<Storage>& storage) {
  if (!storage->error.ok()) return storage->error;
  return std::shared_ptr<void>(storage, storage->data());
}

// Copies an array that another run is still computing, in the queue of the copy's device. It waits
// only for a run that was queued before it, so no two queues can wait for each other.
struct Transfer final : Task {
  Transfer() { bounded = true; }

  void Run(const std::atomic<int32_t>&) override {
    target->error = source_queue->Await(producer, nullptr);
    if (target->error.ok()) target->error = source->error;
    std::lock_guard placing(target->placing);
    if (target->error.ok()) target->error = target->Allocate(bytes);
    if (target->error.ok()) std::memcpy(target->data(), source->data(), bytes);
  }

  std::shared_ptr<WorkQueue> source_queue;
  WorkQueue::Ticket producer;
  std::shared_ptr<Storage> source;
  std::shared_ptr<Storage> target = std::make_shared<Storage>();
  int64_t bytes;
};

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

absl::StatusOr<std::shared_ptr<Storage>> CpuBuffer::StorageFor(const char* caller) const {
  std::shared_ptr<Storage> held = storage();
  if (held == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(caller, " called on deleted or donated buffer ", shape_.ToString()));
  }
  if (absl::Status present = CheckNotLost(); !present.ok()) return present;
  return held;
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AwaitContents(const char* caller,
                                                               Interruption* interruption) {
  const auto held = StorageFor(caller);
  if (!held.ok()) return held.status();
  if (absl::Status waited = device_->queue().Await(producer_, interruption); !waited.ok())
    return waited;
  return ContentsOf(*held);
}

absl::Status CpuBuffer::BlockHostUntilReady(Interruption* interruption) {
  return AwaitContents("BlockHostUntilReady()", interruption).status();
}

void CpuBuffer::OnReady(std::function<void(absl::Status)> callback) {
  OnContents([callback](const auto& contents) { callback(contents.status()); });
}

void CpuBuffer::OnContents(std::function<void(absl::StatusOr<std::shared_ptr<void>>)> callback) {
  const auto held = StorageFor("OnReady()");
  if (!held.ok()) return callback(held.status());
  device_->queue().WhenDone(producer_, [held = *held, callback] { callback(ContentsOf(held)); });
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AcquireEarlyReference() {
  const auto held = StorageFor("CopyToHost()");
  if (!held.ok()) return held.status();
  Storage& storage = **held;
  std::lock_guard placing(storage.placing);
  if (absl::Status made = storage.Allocate(shape_.ByteSize()); !made.ok()) return made;
  return std::shared_ptr<void>(*held, storage.data());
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
  const bool is_own = device->client() == device_->client();
  if (is_own && !device->is_local()) return NotLocalError(*device);
  if (IsReady() || !is_own) {
    const auto contents = AwaitContents("CopyToDevice()", interruption);
    if (!contents.ok()) return contents.status();
    if (is_own) return device->client()->BufferInLayout(contents->get(), shape_, nullptr, device);
    return device->client()->BufferFromHostBuffer(contents->get(), shape_.type, shape_.dimensions,
                                                  shape_.ByteStrides(), nullptr, device);
  }
  auto source = StorageFor("CopyToDevice()");
  if (!source.ok()) return source.status();
  auto transfer = std::make_unique<Transfer>();
  transfer->source_queue = device_->queue().shared_from_this();
  transfer->producer = producer_;
  transfer->source = *std::move(source);
  transfer->bytes = shape_.ByteSize();
  const std::shared_ptr<Storage> target = transfer->target;
  auto* const receiver = static_cast<CpuDevice*>(device);
  const WorkQueue::Ticket ticket = receiver->queue().Enqueue(std::move(transfer));
  return std::make_unique<CpuBuffer>(shape_, receiver, target, ticket);
}

}  // namespace xla::cpu
