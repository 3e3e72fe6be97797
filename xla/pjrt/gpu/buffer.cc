#include "xla/pjrt/gpu/buffer.h"

#include <cstring>

#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

// A smaller copy gains less by overlapping with kernels than a second stream costs.
constexpr int64_t kSmallestOverlappedBytes = 256 << 10;

// New storage, filled by the work that `copy` puts on `stream`.
absl::StatusOr<std::shared_ptr<Storage>> Fill(GpuDevice& device, int64_t bytes, CUstream stream,
                                              absl::FunctionRef<absl::Status(CUdeviceptr)> copy) {
  Card& card = device.card();
  ScopedContext context(card.context);
  auto storage = std::make_shared<Storage>();
  HLOX_ASSIGN_OR_RETURN(storage->memory, device.state()->allocator->Allocate(bytes));
  // The memory's last owner may not be done with it.
  if (stream != card.compute) HLOX_RETURN_IF_ERROR(card.events.Order(card.compute, stream));
  const absl::Status copied = bytes > 0 ? copy(AddressOf(storage->memory)) : absl::OkStatus();
  HLOX_ASSIGN_OR_RETURN(storage->defined, card.events.Record(stream));
  if (stream != card.compute) card.watcher.ReleaseAfter(storage->defined, storage->memory);
  HLOX_RETURN_IF_ERROR(copied);
  return storage;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PjRtBuffer>> GpuBuffer::FromHost(const void* data,
                                                                const ArrayShape& shape,
                                                                const Dimensions& byte_strides,
                                                                GpuDevice* device) {
  Card& card = device->card();
  const int64_t bytes = shape.ByteSize();
  const CUstream stream = bytes < kSmallestOverlappedBytes ? card.compute : card.upload;
  HLOX_ASSIGN_OR_RETURN(auto storage, Fill(*device, bytes, stream, [&](CUdeviceptr to) {
                          return UploadStrided(card, stream, data, byte_strides, shape, to);
                        }));
  return std::make_unique<GpuBuffer>(shape, device, std::move(storage));
}

void GpuBuffer::Delete() {
  QueuedBuffer::Delete();
  std::lock_guard lock(mutex_);
  prefetched_.reset();
}

bool GpuBuffer::IsReady() const {
  const std::shared_ptr<Storage> held = storage();
  if (held == nullptr) return true;
  return device_->queue().IsDone(producer_) &&
         (held->defined == nullptr || held->defined->IsDone());
}

absl::StatusOr<std::shared_ptr<Storage>> GpuBuffer::AwaitLaunch(const char* caller,
                                                                Interruption* interruption) const {
  HLOX_RETURN_IF_ERROR(CheckNotForked());
  HLOX_ASSIGN_OR_RETURN(std::shared_ptr<Storage> held, StorageFor(caller));
  HLOX_RETURN_IF_ERROR(device_->queue().Await(producer_, interruption));
  HLOX_RETURN_IF_ERROR(held->error);
  return held;
}

absl::Status GpuBuffer::BlockHostUntilReady(Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(const auto held, AwaitLaunch("BlockHostUntilReady()", interruption));
  return held->defined->Await(interruption);
}

void GpuBuffer::OnReady(std::function<void(absl::Status)> callback) {
  if (absl::Status usable = CheckNotForked(); !usable.ok()) return callback(usable);
  const auto stored = StorageFor("OnReady()");
  if (!stored.ok()) return callback(stored.status());
  device_->queue().WhenDone(producer_, [held = *stored, callback, &card = device_->card()] {
    if (!held->error.ok()) return callback(held->error);
    card.watcher.Notify(held->defined, callback);
  });
}

void GpuBuffer::Prefetch() {
  const int64_t bytes = shape_.ByteSize();
  Card& card = device_->card();
  if (bytes == 0 || !device_->queue().IsDone(producer_) || !HasRoomToPrefetch(card, bytes)) return;
  const auto held = AwaitLaunch("", nullptr);
  std::lock_guard lock(mutex_);
  if (!held.ok() || prefetched_ != nullptr) return;
  ScopedContext context(card.context);
  if (!(*held)->defined->Precede(card.prefetch).ok()) return;
  auto staged = StartDownload(card, card.prefetch, AddressOf((*held)->memory), bytes);
  if (!staged.ok()) return;  // The copy that is asked for later will report it.
  prefetched_ = std::make_shared<Staged>(*std::move(staged));
  card.watcher.ReleaseAfter(prefetched_->done, *held);
  card.watcher.ReleaseAfter(prefetched_->done, prefetched_->memory);
}

absl::Status GpuBuffer::CopyToHost(void* host, Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(const auto held, AwaitLaunch("CopyToHost()", interruption));
  HLOX_RETURN_IF_ERROR(held->defined->Await(interruption));
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Staged> staged = std::move(prefetched_);
  lock.unlock();
  if (staged == nullptr) {
    return Download(device_->card(), AddressOf(held->memory), host, shape_.ByteSize());
  }
  HLOX_RETURN_IF_ERROR(staged->done->Await(interruption));
  std::memcpy(host, staged->memory.get(), shape_.ByteSize());
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<void>> GpuBuffer::AcquireExternalReference(
    Interruption* interruption) {
  // A failed run's error says more than the lack of room for its outputs would.
  HLOX_RETURN_IF_ERROR(AwaitLaunch("CopyToHost()", interruption).status());
  HLOX_ASSIGN_OR_RETURN(std::shared_ptr<void> copy, AllocateOnHost(shape_.ByteSize()));
  HLOX_RETURN_IF_ERROR(CopyToHost(copy.get(), interruption));
  return copy;
}

absl::StatusOr<std::shared_ptr<void>> GpuBuffer::ReleaseOwnership(Interruption* interruption) {
  auto copy = AcquireExternalReference(interruption);
  if (copy.ok()) Delete();
  return copy;
}

absl::StatusOr<std::shared_ptr<void>> GpuBuffer::Export(ForeignStream consumer, bool take_ownership,
                                                        Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(std::shared_ptr<Storage> held, AwaitLaunch("Export()", interruption));
  Card& card = device_->card();
  ScopedContext context(card.context);
  std::shared_ptr<Event> ready = held->defined;
  if (take_ownership) {
    // The new owner may write, so whatever else still reads the memory keeps it to itself.
    if (held.use_count() > 2 || held->is_foreign) {
      HLOX_ASSIGN_OR_RETURN(held, CopyToGpu(held, *device_));
    }
    HLOX_RETURN_IF_ERROR(held->defined->Precede(card.compute));
    HLOX_ASSIGN_OR_RETURN(ready, card.events.Record(card.compute));
  }
  HLOX_RETURN_IF_ERROR(consumer ? ready->Precede(reinterpret_cast<CUstream>(*consumer))
                                : ready->Await(interruption));
  if (take_ownership) Delete();
  // Any other stream may have been destroyed by the time the consumer lets go.
  const bool follow = consumer.value_or(kLegacyStream) == kLegacyStream;
  return std::shared_ptr<void>(held->memory.get(), [held, follow, &card](void*) {
    if (follow) card.events.Order(kDefaultStream, card.compute).IgnoreError();
  });
}

absl::StatusOr<std::shared_ptr<Storage>> GpuBuffer::CopyToGpu(std::shared_ptr<Storage> source,
                                                              GpuDevice& device) const {
  Card &from = device_->card(), &to = device.card();
  const bool is_peer = &from != &to;
  const CUstream stream = is_peer ? to.upload : to.compute;
  const int64_t bytes = shape_.ByteSize();
  const CUdeviceptr address = AddressOf(source->memory);
  HLOX_ASSIGN_OR_RETURN(auto copy, Fill(device, bytes, stream, [&](CUdeviceptr target) {
                          HLOX_RETURN_IF_ERROR(source->defined->Precede(stream));
                          return is_peer
                                     ? HLOX_CUDA(MemcpyPeerAsync, target, to.context, address,
                                                 from.context, bytes, stream)
                                     : HLOX_CUDA(MemcpyDtoDAsync, target, address, bytes, stream);
                        }));
  if (is_peer) to.watcher.ReleaseAfter(copy->defined, std::move(source));
  return copy;
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> GpuBuffer::CopyToDevice(PjRtDevice* device,
                                                                    Interruption* interruption) {
  HLOX_ASSIGN_OR_RETURN(auto held, AwaitLaunch("CopyToDevice()", interruption));
  if (auto* gpu = dynamic_cast<GpuDevice*>(device)) {
    HLOX_ASSIGN_OR_RETURN(auto copy, CopyToGpu(std::move(held), *gpu));
    return std::make_unique<GpuBuffer>(shape_, gpu, std::move(copy));
  }
  HLOX_ASSIGN_OR_RETURN(const std::shared_ptr<void> host, AcquireExternalReference(interruption));
  return device->client()->BufferFromHostBuffer(host.get(), shape_.type, shape_.dimensions,
                                                shape_.ByteStrides(), host, device);
}

}  // namespace xla::gpu
