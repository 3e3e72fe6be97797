#ifndef HLOX_XLA_PJRT_DISTRIBUTED_CONVERSATION_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_CONVERSATION_H_

#include <memory>
#include <string>
#include <vector>

#include "xla/pjrt/distributed/world.h"

namespace xla::distributed {

// The messages of one joint task, such as a run, between parties that are numbered from 0. Those
// from one party to another arrive in order. Each party may be a thread of its own.
class Conversation {
 public:
  // Each process that has a party must give the same.
  struct Terms {
    World* world;
    uint64_t channel;            // A process's nth conversation on it meets the others' nth.
    std::vector<int> processes;  // Of each party.
    std::string name;
    uint64_t signature;  // Tells apart tasks of the same name.
    Seconds timeout;
  };

  // What a message is about. Its sender and its recipients must agree.
  struct Subject {
    absl::string_view name;
    uint64_t details = 0;
  };

  using Receipt = std::weak_ptr<const Message>;

  // Call World::CheckJoined first. Each of this process's parties must Leave in the end.
  explicit Conversation(std::shared_ptr<const Terms> terms);

  bool IsLocal(int party) const { return terms_->processes[party] == world_.rank(); }

  // Sends the `bytes` that `fill` writes, once to each process that has a recipient.
  absl::StatusOr<Receipt> Send(int from, absl::Span<const int> to, Subject subject, int64_t bytes,
                               absl::FunctionRef<void(char*)> fill);
  // Fails if `from` can no longer send, is late or has another subject, or if any party has failed.
  absl::StatusOr<std::shared_ptr<const Message>> Receive(int from, int to, Subject subject,
                                                         Stop stop);
  // For a wait that is not for a message. Fails as `Receive` would, had it `waited` so long.
  absl::Status CheckOn(int party, Seconds waited);
  // Keeps these messages moving until they have been taken, since their recipients are waiting.
  void Flush(absl::Span<const Receipt> receipts, Stop stop);
  void Leave(int party, const absl::Status& outcome);

 private:
  Message::Header Heading(Message::Kind kind, int from, int64_t bytes) const;
  uint64_t Identify(Subject subject) const;
  std::string Describe(int party) const;
  // These need the world's lock.
  bool HasExited(int party) const;
  absl::Status Overdue(int party);

  const std::shared_ptr<const Terms> terms_;
  World& world_;
  uint64_t id_;
};

// Every process calls this, and gets the `data` of each.
absl::StatusOr<std::vector<std::string>> AllGather(World& world, absl::string_view data, Stop stop);

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_CONVERSATION_H_
