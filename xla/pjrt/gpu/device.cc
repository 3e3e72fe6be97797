#include "xla/pjrt/gpu/device.h"

#include <cstdlib>

#include "xla/pjrt/gpu/buffer.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

constexpr size_t kMostRunsInFlight = 32;

bool GraphsAreOn() {
  const char* setting = std::getenv("HLOX_GPU_GRAPHS");
  return setting == nullptr || absl::string_view(setting) != "0";
}

}  // namespace

absl::StatusOr<std::shared_ptr<DeviceState>> DeviceState::Make(Card& card,
                                                               const AllocatorConfig& config,
                                                               std::shared_ptr<Exchange> exchange) {
  // The stream may still be using its handles, plans and pinned memory.
  std::shared_ptr<DeviceState> state(new DeviceState(card), [](DeviceState* state) {
    state->card.watcher.ReleaseAfterCompute(std::shared_ptr<DeviceState>(state));
  });
  state->exchange = std::move(exchange);
  HLOX_ASSIGN_OR_RETURN(state->allocator, Allocator::Make(card, config));
  HLOX_ASSIGN_OR_RETURN(state->scalar, card.AllocatePinned(sizeof(int32_t)));
  ScopedContext context(card.context);
  if (GraphsAreOn()) {
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(StreamCreate, &state->graph_stream, kStreamNonBlocking));
  }
  return state;
}

DeviceState::~DeviceState() {
  ScopedContext context(card.context);
  resources.reset();
  if (graph_stream != nullptr) Driver().StreamDestroy(graph_stream);
}

absl::Status DeviceState::AwaitRoom(Interruption* interruption) {
  std::unique_lock lock(runs_mutex_);
  if (runs_.size() < kMostRunsInFlight) return absl::OkStatus();
  const std::shared_ptr<Event> oldest = runs_.front();
  lock.unlock();
  return oldest->Await(interruption);
}

void DeviceState::NoteRun(std::shared_ptr<Event> end) {
  std::lock_guard lock(runs_mutex_);
  runs_.push_back(std::move(end));
  if (runs_.size() > kMostRunsInFlight) runs_.pop_front();
}

absl::Status GpuDevice::TransferToInfeed(std::vector<HostArray> value) {
  state_->feeds.infeed.Push(std::move(value));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<HostArray>> GpuDevice::TransferFromOutfeed(
    absl::Span<const ArrayShape> shapes, Interruption* interruption) {
  return state_->feeds.outfeed.Pop(shapes,
                                   [&] { return interruption && interruption->Requested(); });
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> GpuDevice::Import(const ArrayShape& shape,
                                                              void* address,
                                                              std::shared_ptr<void> owner) {
  Card& card = this->card();
  ScopedContext context(card.context);
  const auto storage = std::make_shared<Storage>();
  storage->is_foreign = true;
  storage->memory.reset(address, [&card, owner = std::move(owner)](void*) mutable {
    card.watcher.ReleaseAfterCompute(std::move(owner));
  });
  HLOX_RETURN_IF_ERROR(card.events.Order(kDefaultStream, card.compute));
  HLOX_ASSIGN_OR_RETURN(storage->defined, card.events.Record(card.compute));
  auto view = std::make_unique<GpuBuffer>(shape, this, storage);
  if (AddressOf(storage->memory) % BfcAllocator::kAlignment == 0) return view;
  return view->CopyToDevice(this, nullptr);
}

}  // namespace xla::gpu
