#include "xla/pjrt/gpu/client.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/distributed/run_terms.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/exchange.h"
#include "xla/pjrt/gpu/executable.h"
#include "xla/pjrt/remote_device.h"

namespace xla::gpu {
namespace {

constexpr absl::string_view kGreeting = "gpu:";

class GpuClient final : public PjRtClient {
 public:
  explicit GpuClient(const ClientOptions& options) : options_(options) {}

  // `kinds` has the names of each process's devices.
  absl::Status AddDevices(const std::vector<Card*>& cards,
                          const std::vector<std::vector<std::string>>& kinds) {
    std::vector<int> hosts;
    for (size_t host = 0; host < kinds.size(); ++host) {
      hosts.insert(hosts.end(), kinds[host].size(), host);
    }
    const std::shared_ptr<Exchange> exchange = MakeExchange(options_.world, hosts);
    for (int host = 0; host < static_cast<int>(kinds.size()); ++host) {
      for (size_t i = 0; i < kinds[host].size(); ++i) {
        const int id = devices_.size();
        if (host == host_id()) {
          HLOX_ASSIGN_OR_RETURN(auto state,
                                DeviceState::Make(*cards[i], options_.allocator, exchange));
          owned_devices_.push_back(std::make_unique<GpuDevice>(this, id, host, std::move(state)));
        } else {
          owned_devices_.push_back(std::make_unique<RemoteDevice>(this, id, host, kinds[host][i]));
        }
        devices_.push_back(owned_devices_.back().get());
      }
    }
    return absl::OkStatus();
  }

  const std::string& platform_name() const override { return options_.platform; }
  absl::Span<PjRtDevice* const> devices() const override { return devices_; }
  int host_id() const override { return options_.world != nullptr ? options_.world->rank() : 0; }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferFromHostBuffer(
      const void* data, PrimitiveType type, const Dimensions& dimensions,
      const Dimensions& byte_strides, std::shared_ptr<void>, PjRtDevice* device) override {
    if (device->client() != this) {
      return absl::InvalidArgumentError("Cannot copy a value to a device of another client");
    }
    if (!device->is_local()) return NotLocalError(*device);
    HLOX_RETURN_IF_ERROR(CheckNotForked());
    return GpuBuffer::FromHost(data, {type, dimensions, {}}, byte_strides,
                               static_cast<GpuDevice*>(device));
  }

  absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> Load(
      std::shared_ptr<Executable> executable) override {
    HLOX_ASSIGN_OR_RETURN(auto assigned, AssignDevices(executable->info().options));
    HLOX_ASSIGN_OR_RETURN(auto terms,
                          distributed::TermsOfRuns(options_.world, executable->info(), assigned));
    return GpuExecutable::Load(std::move(executable), std::move(assigned), std::move(terms),
                               options_.asynchronous);
  }

 private:
  const ClientOptions options_;
  std::vector<std::unique_ptr<PjRtDevice>> owned_devices_;
  std::vector<PjRtDevice*> devices_;
};

absl::StatusOr<std::vector<Card*>> OpenCards(const ClientOptions& options) {
  HLOX_RETURN_IF_ERROR(LoadDriver());
  int count = 0;
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(DeviceGetCount, &count));
  if (count == 0) return NoGpuError("the driver sees none");
  std::set<int> visible(options.visible_cards.begin(), options.visible_cards.end());
  for (int ordinal = 0; ordinal < count && options.visible_cards.empty(); ++ordinal) {
    visible.insert(ordinal);
  }
  for (int ordinal : visible) {
    if (ordinal >= 0 && ordinal < count) continue;
    return absl::InvalidArgumentError(absl::StrCat("The visible devices include GPU ", ordinal,
                                                   ", but the driver has only ", count));
  }
  if (options.only_card)
    visible = {*std::next(visible.begin(), *options.only_card % visible.size())};
  std::vector<Card*> cards;
  for (int ordinal : visible) {
    HLOX_ASSIGN_OR_RETURN(cards.emplace_back(), Card::Open(ordinal));
  }
  for (Card* card : cards) {
    for (Card* peer : cards) {
      if (peer != card) card->EnableAccessTo(*peer);
    }
  }
  return cards;
}

// The names of each process's devices.
absl::StatusOr<std::vector<std::vector<std::string>>> GatherKinds(const std::vector<Card*>& cards,
                                                                  distributed::World* world,
                                                                  Interruption* interruption) {
  std::vector<std::string> lists = {std::string(kGreeting)};
  for (Card* card : cards) absl::StrAppend(&lists[0], card == cards[0] ? "" : "\n", card->name);
  if (world != nullptr) {
    const auto stop = [&] { return interruption && interruption->Requested(); };
    HLOX_ASSIGN_OR_RETURN(lists, distributed::AllGather(*world, lists[0], stop));
  }
  std::vector<std::vector<std::string>> kinds;
  for (absl::string_view list : lists) {
    if (!absl::ConsumePrefix(&list, kGreeting)) {
      return absl::FailedPreconditionError(
          absl::StrCat("Process ", kinds.size(),
                       " is making another kind of client: all must keep the same order"));
    }
    kinds.push_back(absl::StrSplit(list, '\n'));
  }
  return kinds;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PjRtClient>> MakeClient(const ClientOptions& options,
                                                       Interruption* interruption) {
  const double fraction = options.allocator.memory_fraction;
  if (!(fraction > 0 && fraction <= 1)) {
    return absl::InvalidArgumentError(
        absl::StrCat("The memory fraction must be above 0 and at most 1, but is ", fraction));
  }
  HLOX_ASSIGN_OR_RETURN(const std::vector<Card*> cards, OpenCards(options));
  HLOX_ASSIGN_OR_RETURN(const auto kinds, GatherKinds(cards, options.world, interruption));
  auto client = std::make_unique<GpuClient>(options);
  HLOX_RETURN_IF_ERROR(client->AddDevices(cards, kinds));
  return client;
}

void ShutDown() { Card::StopAll(); }

Device* AsGpu(PjRtDevice* device) { return dynamic_cast<Device*>(device); }
Buffer* AsGpu(PjRtBuffer* buffer) { return dynamic_cast<Buffer*>(buffer); }

}  // namespace xla::gpu
