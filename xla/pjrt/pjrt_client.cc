#include "xla/pjrt/pjrt_client.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla {
namespace {

bool FitsInAnyProcess(absl::Span<PjRtDevice* const> devices, size_t count) {
  std::map<int, size_t> counts;
  for (const PjRtDevice* device : devices) ++counts[device->host_id()];
  return std::all_of(counts.begin(), counts.end(), [&](auto host) { return host.second >= count; });
}

}  // namespace

bool PjRtDevice::is_local() const { return host_id() == client()->host_id(); }

std::vector<int> PjRtLoadedExecutable::local_participants() const {
  std::vector<int> participants;
  for (size_t i = 0; i < devices().size(); ++i) {
    if (devices()[i]->is_local()) participants.push_back(i);
  }
  return participants;
}

std::vector<PjRtDevice*> PjRtClient::local_devices() const {
  std::vector<PjRtDevice*> local;
  for (PjRtDevice* device : devices()) {
    if (device->is_local()) local.push_back(device);
  }
  return local;
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> PjRtClient::BufferInLayout(const void* data,
                                                                       const ArrayShape& shape,
                                                                       std::shared_ptr<void> owner,
                                                                       PjRtDevice* device) {
  if (!shape.minor_to_major.empty()) {
    return absl::UnimplementedError("This platform cannot take an array as " + shape.ToString());
  }
  return BufferFromHostBuffer(data, shape.type, shape.dimensions, shape.ByteStrides(),
                              std::move(owner), device);
}

absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> PjRtClient::Compile(
    const HloModule& module, const CompileOptions& options) {
  HLOX_RETURN_IF_ERROR(AssignDevices(options).status());
  HLOX_ASSIGN_OR_RETURN(const auto compiler, Compiler::GetForPlatform(platform_name()));
  HLOX_ASSIGN_OR_RETURN(const auto executable, compiler->Compile(module, options));
  return Load(executable);
}

absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> PjRtClient::DeserializeExecutable(
    absl::string_view stored) {
  HLOX_ASSIGN_OR_RETURN(const auto compiler, Compiler::GetForPlatform(platform_name()));
  HLOX_ASSIGN_OR_RETURN(const auto executable, compiler->Deserialize(stored));
  return Load(executable);
}

absl::StatusOr<std::vector<PjRtDevice*>> PjRtClient::AssignDevices(
    const CompileOptions& options) const {
  const std::string request = absl::StrCat("num_replicas=", options.num_replicas,
                                           " and num_partitions=", options.num_partitions);
  if (options.num_replicas < 1 || options.num_partitions < 1) {
    return absl::InvalidArgumentError(request + " must both be positive");
  }
  const absl::Span<PjRtDevice* const> all = devices();
  const size_t count = size_t{1} * options.num_replicas * options.num_partitions;
  if (count > all.size()) {
    return absl::InvalidArgumentError(absl::StrCat(request, " need ", count, " devices, but the ",
                                                   platform_name(), " client has ", all.size()));
  }
  if (options.device_ids.empty()) {
    std::vector<PjRtDevice*> first = local_devices();
    if (first.size() < count || !FitsInAnyProcess(all, count)) first.assign(all.begin(), all.end());
    first.resize(count);
    return first;
  }
  if (options.device_ids.size() != count) {
    return absl::InvalidArgumentError(absl::StrCat(
        "The device assignment has ", options.device_ids.size(), " devices, but ", request));
  }
  std::vector<PjRtDevice*> assigned;
  for (int id : options.device_ids) {
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](PjRtDevice* device) { return device->id() == id; });
    if (found == all.end()) {
      return absl::InvalidArgumentError(absl::StrCat("The device assignment names device ", id,
                                                     ", which the client doesn't have"));
    }
    if (std::count(assigned.begin(), assigned.end(), *found) != 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("The device assignment names device ", id, " twice"));
    }
    assigned.push_back(*found);
  }
  return assigned;
}

}  // namespace xla
