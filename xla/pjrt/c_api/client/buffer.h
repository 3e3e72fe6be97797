// A plugin's devices and buffers, behind the runtime's interface.

#ifndef HLOX_XLA_PJRT_C_API_CLIENT_BUFFER_H_
#define HLOX_XLA_PJRT_C_API_CLIENT_BUFFER_H_

#include <memory>
#include <string>

#include "xla/pjrt/c_api/client/api.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::c_api {

// Its id is its place among the client's devices, which need not be the plugin's own id for it.
class PluginDevice final : public PjRtDevice {
 public:
  PluginDevice(PjRtClient* client, PJRT_Device* handle, int index, int plugin_id, std::string kind)
      : client_(client), handle_(handle), index_(index), plugin_id_(plugin_id), kind_(kind) {}

  PjRtClient* client() const override { return client_; }
  int id() const override { return index_; }
  std::string device_kind() const override { return kind_; }
  PJRT_Device* handle() const { return handle_; }
  int plugin_id() const { return plugin_id_; }

  absl::Status TransferToInfeed(std::vector<HostArray>) override {
    return absl::UnimplementedError("The PJRT C API has no infeed");
  }
  absl::StatusOr<std::vector<HostArray>> TransferFromOutfeed(absl::Span<const ArrayShape>,
                                                             Interruption*) override {
    return absl::UnimplementedError("The PJRT C API has no outfeed");
  }

 private:
  PjRtClient* const client_;
  PJRT_Device* const handle_;
  const int index_;
  const int plugin_id_;
  const std::string kind_;
};

// Its contents are a row-major copy in the host's memory, wherever the plugin keeps the array.
class PluginBuffer final : public PjRtBuffer {
 public:
  // Takes over the handle.
  static absl::StatusOr<std::unique_ptr<PjRtBuffer>> Adopt(Api api, PJRT_Buffer* handle,
                                                           PjRtDevice* device);
  ~PluginBuffer() override;

  PJRT_Buffer* handle() const { return handle_; }

  const ArrayShape& shape() const override { return shape_; }
  PjRtDevice* device() const override { return device_; }
  void Delete() override;
  bool IsDeleted() const override;
  bool IsReady() const override;
  absl::Status BlockHostUntilReady(Interruption* interruption) override;
  void OnReady(std::function<void(absl::Status)> callback) override;
  absl::StatusOr<std::shared_ptr<void>> AcquireExternalReference(
      Interruption* interruption) override;
  absl::StatusOr<std::shared_ptr<void>> ReleaseOwnership(Interruption* interruption) override;
  absl::StatusOr<std::unique_ptr<PjRtBuffer>> CopyToDevice(PjRtDevice* device,
                                                           Interruption* interruption) override;

 private:
  PluginBuffer(Api api, PJRT_Buffer* handle, PjRtDevice* device)
      : api_(api), handle_(handle), device_(device) {}

  absl::Status ReadShape();
  absl::StatusOr<PJRT_Event*> ReadyEvent() const;

  const Api api_;
  PJRT_Buffer* const handle_;
  PjRtDevice* const device_;
  ArrayShape shape_;
};

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_CLIENT_BUFFER_H_
