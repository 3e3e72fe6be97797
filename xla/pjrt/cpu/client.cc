#include "xla/pjrt/cpu/client.h"

#include "absl/strings/numbers.h"
#include "base/status_macros.h"
#include "xla/pjrt/common/strided_copy.h"
#include "xla/pjrt/cpu/any_size_executable.h"
#include "xla/pjrt/cpu/buffer.h"
#include "xla/pjrt/cpu/executable.h"
#include "xla/pjrt/distributed/run_terms.h"
#include "xla/pjrt/remote_device.h"

namespace xla::cpu {
namespace {

class CpuClient final : public PjRtClient {
 public:
  // `hosts` has the process of each device.
  CpuClient(ClientOptions options, distributed::World* world, const std::vector<int>& hosts)
      : options_(std::move(options)), world_(world) {
    for (int host : hosts) {
      const int id = devices_.size();
      if (host == host_id()) {
        owned_devices_.push_back(std::make_unique<CpuDevice>(this, id));
      } else {
        owned_devices_.push_back(std::make_unique<RemoteDevice>(this, id, host, platform_name()));
      }
      devices_.push_back(owned_devices_.back().get());
    }
  }

  const std::string& platform_name() const override { return options_.platform; }
  absl::Span<PjRtDevice* const> devices() const override { return devices_; }
  int host_id() const override { return world_ != nullptr ? world_->rank() : 0; }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferFromHostBuffer(
      const void* data, PrimitiveType type, const Dimensions& dimensions,
      const Dimensions& byte_strides, std::shared_ptr<void> owner, PjRtDevice* device) override {
    return MakeBuffer(data, byte_strides, {type, dimensions, {}}, std::move(owner), device);
  }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferInLayout(const void* data,
                                                             const ArrayShape& shape,
                                                             std::shared_ptr<void> owner,
                                                             PjRtDevice* device) override {
    return MakeBuffer(data, shape.ByteStrides(), shape, std::move(owner), device);
  }

  absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Load(
      std::shared_ptr<Executable> executable) override {
    const ProgramInfo& info = executable->info();
    HLOX_ASSIGN_OR_RETURN(auto assigned, AssignDevices(info.options));
    HLOX_ASSIGN_OR_RETURN(const auto guard_pages, RequestedGuardPages());
    const auto forms = std::make_shared<const ConstantForms>(executable);
    const auto load = [this, assigned, guard_pages, forms](std::shared_ptr<Executable> sized) {
      return LoadProgram(std::make_shared<Program>(std::move(sized), guard_pages, forms), assigned);
    };
    if (info.sizes == nullptr) return load(std::move(executable));
    return std::make_unique<AnySizeExecutable>(std::move(executable), std::move(assigned), load);
  }

 private:
  absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> LoadProgram(
      std::shared_ptr<Program> program, const std::vector<PjRtDevice*>& devices) const {
    HLOX_RETURN_IF_ERROR(CompiledExecutable::CheckAliases(program->info()));
    HLOX_ASSIGN_OR_RETURN(const auto terms,
                          distributed::TermsOfRuns(world_, program->info(), devices));
    return std::make_unique<CpuExecutable>(std::move(program), devices, terms,
                                           options_.asynchronous);
  }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> MakeBuffer(const void* data,
                                                         const Dimensions& byte_strides,
                                                         const ArrayShape& shape,
                                                         std::shared_ptr<void> owner,
                                                         PjRtDevice* device) {
    if (device->client() != this) {
      return absl::InvalidArgumentError("Cannot copy a value to a device of another client");
    }
    if (!device->is_local()) return NotLocalError(*device);
    const bool aligned =
        reinterpret_cast<uintptr_t>(data) % std::max(ByteWidth(shape.type), 1) == 0;
    std::shared_ptr<Storage> storage;
    if (owner != nullptr && data != nullptr && aligned && HasLayoutOf(byte_strides, shape)) {
      storage = std::make_shared<Storage>(data, std::move(owner));
    } else {
      storage = std::make_shared<Storage>();
      HLOX_RETURN_IF_ERROR(storage->Allocate(shape.ByteSize()));
      StridedCopy(data, byte_strides, shape, storage->data());
    }
    return std::make_unique<CpuBuffer>(shape, static_cast<CpuDevice*>(device), std::move(storage));
  }

  const ClientOptions options_;
  distributed::World* const world_;  // Null if this is the only process.
  std::vector<std::unique_ptr<PjRtDevice>> owned_devices_;
  std::vector<PjRtDevice*> devices_;
};

}  // namespace

std::unique_ptr<PjRtClient> MakeClient(ClientOptions options) {
  const std::vector<int> hosts(options.device_count, 0);
  return std::make_unique<CpuClient>(std::move(options), nullptr, hosts);
}

absl::StatusOr<std::unique_ptr<PjRtClient>> MakeDistributedClient(ClientOptions options,
                                                                  distributed::World& world,
                                                                  Interruption* interruption) {
  const auto stop = [&] { return interruption && interruption->Requested(); };
  HLOX_ASSIGN_OR_RETURN(const auto counts,
                        distributed::AllGather(world, absl::StrCat(options.device_count), stop));
  std::vector<int> hosts;
  for (int host = 0; host < world.size(); ++host) {
    uint32_t count = 0;
    if (!absl::SimpleAtoi(counts[host], &count)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "Process ", host, " is making another kind of client: all must keep the same order"));
    }
    hosts.insert(hosts.end(), count, host);
  }
  return std::make_unique<CpuClient>(std::move(options), &world, hosts);
}

}  // namespace xla::cpu
