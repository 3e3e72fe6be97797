#include "xla/pjrt/cpu/client.h"

#include "xla/pjrt/cpu/buffer.h"
#include "xla/pjrt/cpu/executable.h"
#include "xla/pjrt/cpu/strided_copy.h"

namespace xla::cpu {
namespace {

class CpuClient final : public PjRtClient {
 public:
  explicit CpuClient(ClientOptions options) : options_(std::move(options)) {
    for (int id = 0; id < options_.device_count; ++id) {
      devices_.push_back(owned_devices_.emplace_back(std::make_unique<CpuDevice>(this, id)).get());
    }
  }

  const std::string& platform_name() const override { return options_.platform; }
  absl::Span<PjRtDevice* const> devices() const override { return devices_; }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferFromHostBuffer(
      const void* data, PrimitiveType type, const Dimensions& dimensions,
      const Dimensions& byte_strides, std::shared_ptr<void> owner, PjRtDevice* device) override {
    if (device->client() != this) {
      return absl::InvalidArgumentError("Cannot copy a value to a device of another client");
    }
    const ArrayShape shape{type, dimensions, {}};
    const bool aligned = reinterpret_cast<uintptr_t>(data) % std::max(ByteWidth(type), 1) == 0;
    std::shared_ptr<Storage> storage;
    if (owner != nullptr && data != nullptr && aligned && HasLayoutOf(byte_strides, shape)) {
      storage = std::make_shared<Storage>(data, std::move(owner));
    } else {
      storage = std::make_shared<Storage>();
      if (absl::Status made = storage->Allocate(shape.ByteSize()); !made.ok()) return made;
      StridedCopy(data, byte_strides, shape, storage->data());
    }
    return std::make_unique<CpuBuffer>(shape, static_cast<CpuDevice*>(device), std::move(storage));
  }

  absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Load(
      std::shared_ptr<Executable> executable) override {
    const ProgramInfo& info = executable->info();
    auto assigned = AssignDevices(info.options);
    if (!assigned.ok()) return assigned.status();
    std::vector<bool> donated(info.parameters.size()), filled(info.outputs.size());
    for (const auto [output, parameter] : info.aliases) {
      if (static_cast<size_t>(output) >= filled.size() ||
          static_cast<size_t>(parameter) >= donated.size() || filled[output] ||
          donated[parameter] ||
          info.outputs[output].ByteSize() != info.parameters[parameter].ByteSize()) {
        return absl::InvalidArgumentError(
            absl::StrCat("Output ", output, " cannot alias parameter ", parameter));
      }
      filled[output] = donated[parameter] = true;
    }
    const auto guard_pages = RequestedGuardPages();
    if (!guard_pages.ok()) return guard_pages.status();
    auto program = std::make_shared<Program>(std::move(executable), *guard_pages);
    return std::make_unique<CpuExecutable>(std::move(program), *std::move(assigned),
                                           options_.asynchronous);
  }

 private:
  const ClientOptions options_;
  std::vector<std::unique_ptr<CpuDevice>> owned_devices_;
  std::vector<PjRtDevice*> devices_;
};

}  // namespace

std::unique_ptr<PjRtClient> MakeClient(ClientOptions options) {
  return std::make_unique<CpuClient>(std::move(options));
}

}  // namespace xla::cpu
