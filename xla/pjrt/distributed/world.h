// The processes of one job, and the mail between them.
//
// Messages are sorted into a mailbox for each Conversation. Every party tells the others when it is
// done, and every process when it exits, so a wait for someone who will never send ends at once.

#ifndef HLOX_XLA_PJRT_DISTRIBUTED_WORLD_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_WORLD_H_

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla/pjrt/distributed/network.h"

namespace xla::distributed {

using Seconds = std::chrono::duration<double>;
// Polled during a wait, under no lock. If it is true, the wait ends as Cancelled.
using Stop = absl::FunctionRef<bool()>;

// How long to wait for another process: `HLOX_COLLECTIVE_TIMEOUT`.
absl::StatusOr<Seconds> RequestedTimeout();

class World {
 public:
  explicit World(std::unique_ptr<Network> network);
  ~World();

  // The one that this process has joined, or null. It is never destroyed.
  static World* Current();
  static World& Join(std::unique_ptr<Network> network);

  int rank() const { return network_->rank(); }
  int size() const { return network_->size(); }

  // An error in a forked child, and after Exit.
  absl::Status CheckJoined();

  // Says that this process begins no more conversations, and waits until all have said so. Those
  // it has begun go on meanwhile. It gives up after `patience` if this process has `failed`, or if
  // another has missed a timeout and not been heard from since.
  absl::Status Exit(bool failed, Seconds patience, Stop stop);
  // Then takes in what is still on its way. Afterwards, the network is never used again.
  absl::Status Close(Seconds timeout, Stop stop);

 private:
  friend class Conversation;
  using Lock = std::unique_lock<std::mutex>;

  struct Mailbox {
    bool begun = false;  // Here. Mail may come before that.
    std::map<std::pair<int, int>, std::deque<std::shared_ptr<const Message>>> queues;  // From, to.
    std::set<int> left;
    std::string failure;  // The first is the cause, and later ones may be its victims.
  };

  struct Peer {
    bool exiting = false, closed = false, overdue = false;
    std::set<uint64_t> finishing;  // The conversations that it still takes part in, if exiting.
  };

  // All of these need the lock.
  absl::Status Post(const std::shared_ptr<const Message>& message, const std::set<int>& processes);
  absl::Status TellEveryone(Message::Kind kind, absl::string_view payload);
  void Deliver(int process, const std::shared_ptr<const Message>& message);
  absl::Status Poll();
  // Polls until `done` is true. Gives DeadlineExceeded after `timeout`.
  absl::Status Await(Lock& lock, absl::FunctionRef<bool()> done, Seconds timeout, Stop stop);
  std::vector<int> Lacking(bool Peer::* state) const;

  void PollInBackground();

  const std::unique_ptr<Network> network_;
  const pid_t owner_ = getpid();
  std::optional<pthread_t> poller_;

  std::mutex mutex_;
  std::vector<Peer> peers_;  // By rank, this process included.
  std::map<uint64_t, Mailbox> mailboxes_;
  std::map<uint64_t, int64_t> begun_;  // How many conversations each channel has had.
  bool disconnected_ = false;
};

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_WORLD_H_
