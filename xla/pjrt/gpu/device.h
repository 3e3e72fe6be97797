// One GPU of one client.

#ifndef HLOX_XLA_PJRT_GPU_DEVICE_H_
#define HLOX_XLA_PJRT_GPU_DEVICE_H_

#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "xla/pjrt/common/feed.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/pjrt/gpu/allocator.h"
#include "xla/pjrt/gpu/card.h"
#include "xla/pjrt/gpu/client.h"
#include "xla/pjrt/gpu/library_call.h"

namespace xla::gpu {

// What runs use. They share it, since they may outlive the device.
struct DeviceState {
  static absl::StatusOr<std::shared_ptr<DeviceState>> Make(Card& card,
                                                           const AllocatorConfig& config,
                                                           std::shared_ptr<Exchange> exchange);
  explicit DeviceState(Card& card) : card(card) {}
  ~DeviceState();

  // Holds back a caller that has run too far ahead of the device.
  absl::Status AwaitRoom(Interruption* interruption);
  void NoteRun(std::shared_ptr<Event> end);

  Card& card;
  std::shared_ptr<Allocator> allocator;
  std::shared_ptr<Exchange> exchange;
  Feeds feeds;

  // Held while a run's steps are put on the stream. It guards what follows.
  std::mutex launching;
  std::unique_ptr<DeviceResources> resources = std::make_unique<DeviceResources>();
  CUstream graph_stream = nullptr;  // Null if graphs are turned off.
  std::shared_ptr<void> scalar;     // Pinned, for a loop's predicate or a conditional's selector.

 private:
  std::mutex runs_mutex_;
  std::deque<std::shared_ptr<Event>> runs_;  // The ends of the last few.
};

class GpuDevice final : public Device {
 public:
  GpuDevice(PjRtClient* client, int id, int host_id, std::shared_ptr<DeviceState> state)
      : client_(client), id_(id), host_id_(host_id), state_(std::move(state)) {}
  ~GpuDevice() override { queue_->Close(); }

  PjRtClient* client() const override { return client_; }
  int id() const override { return id_; }
  int host_id() const override { return host_id_; }
  std::string device_kind() const override { return card().name; }
  absl::Status TransferToInfeed(std::vector<HostArray> value) override;
  absl::StatusOr<std::vector<HostArray>> TransferFromOutfeed(absl::Span<const ArrayShape> shapes,
                                                             Interruption* interruption) override;

  int ordinal() const override { return card().ordinal; }
  MemoryStats Stats(bool reset_peak) override { return state_->allocator->Stats(reset_peak); }
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> Import(const ArrayShape& shape, void* address,
                                                     std::shared_ptr<void> owner) override;

  Card& card() const { return state_->card; }
  const std::shared_ptr<DeviceState>& state() const { return state_; }
  // The runs whose steps are not on the stream yet.
  WorkQueue& queue() const { return *queue_; }

 private:
  PjRtClient* const client_;
  const int id_, host_id_;
  const std::shared_ptr<DeviceState> state_;
  const std::shared_ptr<WorkQueue> queue_ = std::make_shared<WorkQueue>();
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_DEVICE_H_
