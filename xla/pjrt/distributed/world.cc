#include "xla/pjrt/distributed/world.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "xla/kernels/threads.h"

namespace xla::distributed {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Seconds kDefaultTimeout{600};
constexpr Seconds kForever{INFINITY};
// MPI can't wake a thread, so a waiting one spins, and then naps for a fraction of its wait so far.
constexpr Seconds kSpin{1e-3};
constexpr Seconds kLongestNap{2e-3};
constexpr int kNapsInWait = 16;
constexpr Seconds kBackgroundPeriod{10e-3};

std::atomic<World*> current{nullptr};

}  // namespace

absl::StatusOr<Seconds> RequestedTimeout() {
  const char* text = std::getenv("HLOX_COLLECTIVE_TIMEOUT");
  if (text == nullptr || *text == '\0') return kDefaultTimeout;
  if (double seconds; absl::SimpleAtod(text, &seconds) && seconds > 0) return Seconds(seconds);
  return absl::InvalidArgumentError(absl::StrCat(
      "HLOX_COLLECTIVE_TIMEOUT must be a positive number of seconds, not '", text, "'"));
}

World::World(std::unique_ptr<Network> network) : network_(std::move(network)), peers_(size()) {
  poller_ = StartThread("hlox-network", [this] { PollInBackground(); });
}

World::~World() {
  Lock lock(mutex_);
  disconnected_ = true;
  lock.unlock();
  if (poller_) pthread_join(*poller_, nullptr);
}

World* World::Current() { return current; }

World& World::Join(std::unique_ptr<Network> network) {
  return *(current = new World(std::move(network)));
}

absl::Status World::CheckJoined() {
  if (getpid() != owner_) {
    return absl::FailedPreconditionError("A forked child cannot reach the job's other processes");
  }
  std::lock_guard lock(mutex_);
  if (!peers_[rank()].exiting) return absl::OkStatus();
  return absl::FailedPreconditionError("This process has left the job");
}

// Transfers move only while someone polls, and a run that has failed leaves its own behind.
void World::PollInBackground() {
  for (Lock lock(mutex_); !disconnected_; lock.lock()) {
    Poll().IgnoreError();
    lock.unlock();
    std::this_thread::sleep_for(kBackgroundPeriod);
  }
}

absl::Status World::Post(const std::shared_ptr<const Message>& message,
                         const std::set<int>& processes) {
  if (peers_[rank()].closed) return absl::FailedPreconditionError("this process has left the job");
  absl::Status status;
  for (int process : processes) {
    if (process != rank()) status.Update(network_->Send(process, message));
  }
  if (processes.count(rank()) != 0) Deliver(rank(), message);
  return status;
}

absl::Status World::TellEveryone(Message::Kind kind, absl::string_view payload) {
  Message::Header header = {kind};
  header.payload_bytes = payload.size();
  HLOX_ASSIGN_OR_RETURN(const auto message, Message::Make(header, {}));
  payload.copy(message->payload(), payload.size());
  std::set<int> everyone;
  for (int process = 0; process < size(); ++process) everyone.insert(process);
  return Post(message, everyone);
}

void World::Deliver(int process, const std::shared_ptr<const Message>& message) {
  const Message::Header& header = message->header();
  Peer& peer = peers_[process];
  peer.overdue = false;
  switch (header.kind) {
    case Message::Kind::kData:
      for (const auto [party, at] : message->recipients()) {
        if (at != rank()) continue;
        mailboxes_[header.conversation].queues[{header.from, party}].push_back(message);
      }
      return;
    case Message::Kind::kLeft: {
      Mailbox& mailbox = mailboxes_[header.conversation];
      mailbox.left.insert(header.from);
      if (mailbox.failure.empty()) mailbox.failure = std::string(message->text());
      if (mailbox.left.size() == size_t(header.parties)) mailboxes_.erase(header.conversation);
      return;
    }
    case Message::Kind::kExiting: {
      const auto* ids = reinterpret_cast<const uint64_t*>(message->payload());
      peer.finishing.insert(ids, ids + header.payload_bytes / sizeof(uint64_t));
      peer.exiting = true;
      return;
    }
    case Message::Kind::kLast:
      peer.closed = true;
      return;
  }
}

absl::Status World::Poll() {
  if (disconnected_) return absl::FailedPreconditionError("this process has left the job");
  try {
    return network_->Poll([this](int process, auto message) { Deliver(process, message); });
  } catch (const std::bad_alloc&) {
    disconnected_ = true;  // A message may have been lost.
    return absl::ResourceExhaustedError("out of memory for messages");
  }
}

absl::Status World::Await(Lock& lock, absl::FunctionRef<bool()> done, Seconds timeout, Stop stop) {
  const Clock::time_point start = Clock::now();
  while (!done()) {
    const absl::Status polled = Poll();
    if (done()) break;
    if (!polled.ok()) return polled;
    const Seconds waited = Clock::now() - start;
    if (waited > timeout) return absl::DeadlineExceededError("");
    const bool spin = waited < kSpin || network_->busy();
    lock.unlock();
    if (spin) std::this_thread::yield();
    if (!spin) std::this_thread::sleep_for(std::min(waited / kNapsInWait, kLongestNap));
    const bool stopped = stop();
    lock.lock();
    if (stopped) return absl::CancelledError("The wait for other processes was interrupted");
  }
  return absl::OkStatus();
}

std::vector<int> World::Lacking(bool Peer::* state) const {
  std::vector<int> ranks;
  for (int process = 0; process < size(); ++process) {
    if (!(peers_[process].*state)) ranks.push_back(process);
  }
  return ranks;
}

absl::Status World::Exit(bool failed, Seconds patience, Stop stop) {
  Lock lock(mutex_);
  std::string finishing;
  for (const auto& [id, mailbox] : mailboxes_) {
    if (mailbox.begun) finishing.append(reinterpret_cast<const char*>(&id), sizeof(id));
  }
  absl::Status status = TellEveryone(Message::Kind::kExiting, finishing);
  const auto everyone = [&] { return Lacking(&Peer::exiting).empty(); };
  const auto hopeless = [&] { return failed || Lacking(&Peer::overdue).size() < peers_.size(); };
  while (status.ok() && !everyone()) {
    status = Await(lock, [&] { return everyone() || hopeless(); }, kForever, stop);
    if (status.ok())
      status = Await(lock, [&] { return everyone() || !hopeless(); }, patience, stop);
  }
  if (status.ok()) return status;
  disconnected_ = peers_[rank()].closed = true;
  if (!absl::IsDeadlineExceeded(status)) return status;
  return absl::DeadlineExceededError(
      absl::StrCat("process ", absl::StrJoin(Lacking(&Peer::exiting), ", "), " is still running"));
}

absl::Status World::Close(Seconds timeout, Stop stop) {
  Lock lock(mutex_);
  absl::Status status = TellEveryone(Message::Kind::kLast, "");
  const auto quiet = [&] { return Lacking(&Peer::closed).empty() && !network_->busy(); };
  if (status.ok()) status = Await(lock, quiet, timeout, stop);
  disconnected_ = true;
  if (!absl::IsDeadlineExceeded(status)) return status;
  return absl::DeadlineExceededError("another process did not finish its runs");
}

}  // namespace xla::distributed
