#include "xla/pjrt/cpu/buffer.h"

#include <cstring>

#include "base/status_macros.h"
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

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AwaitContents(const char* caller,
                                                               Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(const auto held, StorageFor(caller));
  HLOX_RETURN_IF_ERROR(device_->queue().Await(producer_, interruption));
  return ContentsOf(held);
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
  HLOX_ASSIGN_OR_RETURN(const auto held, StorageFor("CopyToHost()"));
  Storage& storage = *held;
  storage.is_exposed = true;
  std::lock_guard placing(storage.placing);
  HLOX_RETURN_IF_ERROR(storage.Allocate(shape_.ByteSize()));
  return std::shared_ptr<void>(held, storage.data());
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::AcquireExternalReference(
    Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(const auto held, StorageFor("CopyToHost()"));
  held->is_exposed = true;
  return AwaitContents("CopyToHost()", interruption);
}

void CpuBuffer::NoteMemoryIsConstant() {
  if (const auto held = StorageFor("NoteMemoryIsConstant()"); held.ok())
    (*held)->is_exposed = false;
}

absl::StatusOr<std::shared_ptr<void>> CpuBuffer::ReleaseOwnership(Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(auto contents, AwaitContents("ReleaseOwnership()", interruption));
  HLOX_RETURN_IF_ERROR(device_->queue().Await(last_reader_, interruption));
  Delete();
  return contents;
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> CpuBuffer::CopyToDevice(PjRtDevice* device,
                                                                    Interruption* interruption) {
  const bool is_own = device->client() == device_->client();
  if (is_own && !device->is_local()) return NotLocalError(*device);
  if (IsReady() || !is_own) {
    HLOX_ASSIGN_OR_RETURN(const auto contents, AwaitContents("CopyToDevice()", interruption));
    if (is_own) return device->client()->BufferInLayout(contents.get(), shape_, nullptr, device);
    return device->client()->BufferFromHostBuffer(contents.get(), shape_.type, shape_.dimensions,
                                                  shape_.ByteStrides(), nullptr, device);
  }
  HLOX_ASSIGN_OR_RETURN(auto source, StorageFor("CopyToDevice()"));
  auto transfer = std::make_unique<Transfer>();
  transfer->source_queue = device_->queue().shared_from_this();
  transfer->producer = producer_;
  transfer->source = std::move(source);
  transfer->bytes = shape_.ByteSize();
  const std::shared_ptr<Storage> target = transfer->target;
  auto* const receiver = static_cast<CpuDevice*>(device);
  const WorkQueue::Ticket ticket = receiver->queue().Enqueue(std::move(transfer));
  return std::make_unique<CpuBuffer>(shape_, receiver, target, ticket);
}

}  // namespace xla::cpu
