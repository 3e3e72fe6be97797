#include "xla/pjrt/gpu/exchange.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>

#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

using Make = absl::FunctionRef<absl::StatusOr<std::string>()>;

// The first party makes the value, and sends it to the others.
absl::StatusOr<std::string> Pass(distributed::Conversation& conversation, int self, int parties,
                                 Make make, distributed::Stop stop) {
  const distributed::Conversation::Subject subject{"sharing an id"};
  if (self != 0) {
    HLOX_ASSIGN_OR_RETURN(const auto message, conversation.Receive(0, self, subject, stop));
    return std::string(message->text());
  }
  HLOX_ASSIGN_OR_RETURN(std::string value, make());
  std::vector<int> others(parties - 1);
  std::iota(others.begin(), others.end(), 1);
  const auto fill = [&](char* payload) { value.copy(payload, value.size()); };
  HLOX_ASSIGN_OR_RETURN(const auto receipt,
                        conversation.Send(0, others, subject, value.size(), fill));
  conversation.Flush({receipt}, stop);
  return value;
}

class ClientExchange final : public Exchange {
 public:
  ClientExchange(distributed::World* world, std::vector<int> hosts)
      : world_(world), hosts_(std::move(hosts)) {}

  // The first of this process's devices to come gets the value for them all.
  absl::StatusOr<std::string> Share(const std::string& key, absl::Span<const int> device_ids,
                                    Make make, const std::atomic<int32_t>& cancelled) override {
    std::unique_lock lock(mutex_);
    Entry& entry = entries_[key];
    lock.unlock();
    std::lock_guard turn(entry.mutex);
    if (!entry.value) {
      std::set<int> processes;
      for (int id : device_ids) processes.insert(hosts_.at(id));
      HLOX_ASSIGN_OR_RETURN(
          entry.value, processes.size() > 1 ? Broadcast(key, processes, make, cancelled) : make());
    }
    return *entry.value;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::optional<std::string> value;
  };

  absl::StatusOr<std::string> Broadcast(const std::string& key, const std::set<int>& processes,
                                        Make make, const std::atomic<int32_t>& cancelled) {
    using distributed::Conversation;
    HLOX_ASSIGN_OR_RETURN(const auto timeout, distributed::RequestedTimeout());
    HLOX_RETURN_IF_ERROR(world_->CheckJoined());
    const std::vector<int> parties(processes.begin(), processes.end());
    Conversation conversation(std::make_shared<Conversation::Terms>(Conversation::Terms{
        world_, distributed::Digest(1, key), parties, "setting up the GPUs", 0, timeout}));
    const int self = std::find(parties.begin(), parties.end(), world_->rank()) - parties.begin();
    auto value = Pass(conversation, self, parties.size(), make, [&] { return cancelled != 0; });
    conversation.Leave(self, value.status());
    return value;
  }

  distributed::World* const world_;
  const std::vector<int> hosts_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

std::shared_ptr<Exchange> MakeExchange(distributed::World* world, std::vector<int> hosts) {
  return std::make_shared<ClientExchange>(world, std::move(hosts));
}

}  // namespace xla::gpu
