#ifndef HLOX_XLA_PJRT_REMOTE_DEVICE_H_
#define HLOX_XLA_PJRT_REMOTE_DEVICE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla {

// The error for asking anything of another process's device.
inline absl::Status NotLocalError(const PjRtDevice& device) {
  return absl::InvalidArgumentError(
      absl::StrCat("Device ", device.client()->platform_name(), ":", device.id(),
                   " belongs to process ", device.host_id(), ", and this is process ",
                   device.client()->host_id(), ": use local_devices()"));
}

// Another process's device, which a device assignment may name.
class RemoteDevice final : public PjRtDevice {
 public:
  RemoteDevice(PjRtClient* client, int id, int host_id, std::string kind)
      : client_(client), id_(id), host_id_(host_id), kind_(std::move(kind)) {}

  PjRtClient* client() const override { return client_; }
  int id() const override { return id_; }
  int host_id() const override { return host_id_; }
  std::string device_kind() const override { return kind_; }

  absl::Status TransferToInfeed(std::vector<HostArray>) override { return NotLocalError(*this); }
  absl::StatusOr<std::vector<HostArray>> TransferFromOutfeed(absl::Span<const ArrayShape>,
                                                             Interruption*) override {
    return NotLocalError(*this);
  }

 private:
  PjRtClient* const client_;
  const int id_, host_id_;
  const std::string kind_;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_REMOTE_DEVICE_H_
