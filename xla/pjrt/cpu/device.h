#ifndef HLOX_XLA_PJRT_CPU_DEVICE_H_
#define HLOX_XLA_PJRT_CPU_DEVICE_H_

#include <memory>
#include <string>

#include "xla/pjrt/common/feed.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::cpu {

// All CPU devices share the host's memory and the thread pool. Each has its own queue of runs.
class CpuDevice final : public PjRtDevice {
 public:
  CpuDevice(PjRtClient* client, int id) : client_(client), id_(id) {}
  ~CpuDevice() override { queue_->Close(); }

  PjRtClient* client() const override { return client_; }
  int id() const override { return id_; }
  int host_id() const override { return client_->host_id(); }
  std::string device_kind() const override { return client_->platform_name(); }

  absl::Status TransferToInfeed(std::vector<HostArray> value) override {
    feeds_->infeed.Push(std::move(value));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<HostArray>> TransferFromOutfeed(absl::Span<const ArrayShape> shapes,
                                                             Interruption* interruption) override {
    return feeds_->outfeed.Pop(shapes, [&] { return interruption && interruption->Requested(); });
  }

  WorkQueue& queue() const { return *queue_; }
  const std::shared_ptr<Feeds>& feeds() const { return feeds_; }

 private:
  PjRtClient* const client_;
  const int id_;
  // Shared, since runs may outlive the device.
  const std::shared_ptr<WorkQueue> queue_ = std::make_shared<WorkQueue>();
  const std::shared_ptr<Feeds> feeds_ = std::make_shared<Feeds>();
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_DEVICE_H_
