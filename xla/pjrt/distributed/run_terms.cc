#include "xla/pjrt/distributed/run_terms.h"

#include <algorithm>

#include "base/status_macros.h"

namespace xla::distributed {
namespace {

// Constants are left out, since they may rightly differ: a callback's number, for one.
uint64_t Signature(const ProgramInfo& info) {
  uint64_t digest = info.options.num_partitions;
  for (const auto* shapes : {&info.parameters, &info.outputs}) {
    for (const ArrayShape& shape : *shapes) digest = Digest(digest, shape.ToString());
  }
  return digest;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Conversation::Terms>> TermsOfRuns(
    World* world, const ProgramInfo& info, absl::Span<PjRtDevice* const> devices) {
  const size_t local = std::count_if(devices.begin(), devices.end(),
                                     [](PjRtDevice* device) { return device->is_local(); });
  if (!info.blocks || local == 0 || local == devices.size()) return nullptr;
  HLOX_ASSIGN_OR_RETURN(const auto timeout, RequestedTimeout());
  Conversation::Terms terms{world, 0, {}, info.name, Signature(info), timeout};
  for (const PjRtDevice* device : devices) {
    terms.channel = Digest(terms.channel, {device->id()});
    terms.processes.push_back(device->host_id());
  }
  return std::make_shared<const Conversation::Terms>(std::move(terms));
}

}  // namespace xla::distributed
