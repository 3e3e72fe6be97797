#include "xla/pjrt/distributed/conversation.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla::distributed {

Conversation::Conversation(std::shared_ptr<const Terms> terms)
    : terms_(std::move(terms)), world_(*terms_->world) {
  std::lock_guard lock(world_.mutex_);
  id_ = Digest(terms_->channel, {world_.begun_[terms_->channel]++});
  world_.mailboxes_[id_].begun = true;
}

Message::Header Conversation::Heading(Message::Kind kind, int from, int64_t bytes) const {
  return {kind, from, int32_t(terms_->processes.size()), 0, id_, bytes};
}

uint64_t Conversation::Identify(Subject subject) const {
  return Digest(Digest(terms_->signature + subject.details, subject.name), terms_->name);
}

std::string Conversation::Describe(int party) const {
  return absl::StrCat("participant ", party, " (process ", terms_->processes[party], ")");
}

bool Conversation::HasExited(int party) const {
  const World::Peer& peer = world_.peers_[terms_->processes[party]];
  return peer.closed || (peer.exiting && !peer.finishing.count(id_));
}

absl::Status Conversation::Overdue(int party) {
  world_.peers_[terms_->processes[party]].overdue = !IsLocal(party);
  return absl::DeadlineExceededError(absl::StrCat(
      Describe(party), " did not arrive within ", terms_->timeout.count(),
      " s. Every process must run the same programs in the same order. If it is only slow, "
      "raise HLOX_COLLECTIVE_TIMEOUT"));
}

absl::Status Conversation::CheckOn(int party, Seconds waited) {
  std::lock_guard lock(world_.mutex_);
  const World::Mailbox& mailbox = world_.mailboxes_[id_];
  if (!mailbox.failure.empty()) return absl::InternalError(mailbox.failure);
  if (mailbox.left.count(party) == 0 && HasExited(party)) {
    return absl::InternalError(absl::StrCat(Describe(party), " has exited without joining it"));
  }
  return waited > terms_->timeout ? Overdue(party) : absl::OkStatus();
}

absl::StatusOr<Conversation::Receipt> Conversation::Send(int from, absl::Span<const int> to,
                                                         Subject subject, int64_t bytes,
                                                         absl::FunctionRef<void(char*)> fill) {
  Message::Header header = Heading(Message::Kind::kData, from, bytes);
  header.subject = Identify(subject);
  absl::StrCat(subject.name, " of ", terms_->name).copy(header.label, sizeof(header.label) - 1);
  std::vector<Message::Recipient> recipients;
  std::set<int> processes;
  for (int party : to) {
    recipients.push_back({party, terms_->processes[party]});
    processes.insert(terms_->processes[party]);
  }
  HLOX_ASSIGN_OR_RETURN(const auto message, Message::Make(header, recipients));
  fill(message->payload());
  std::lock_guard lock(world_.mutex_);
  HLOX_RETURN_IF_ERROR(world_.Post(message, processes));
  return Receipt(message);
}

absl::StatusOr<std::shared_ptr<const Message>> Conversation::Receive(int from, int to,
                                                                     Subject subject, Stop stop) {
  World::Lock lock(world_.mutex_);
  World::Mailbox& mailbox = world_.mailboxes_[id_];
  auto& queue = mailbox.queues[{from, to}];
  const auto settled = [&] {
    return !queue.empty() || !mailbox.failure.empty() || mailbox.left.count(from) ||
           HasExited(from);
  };
  const absl::Status waited = world_.Await(lock, settled, terms_->timeout, stop);
  if (absl::IsDeadlineExceeded(waited)) return Overdue(from);
  if (!waited.ok()) return waited;
  if (!queue.empty() && queue.front()->header().subject != Identify(subject)) {
    return absl::InternalError(absl::StrCat(
        Describe(from), " is running another program: it is in ", queue.front()->header().label,
        ", which differs from this one in name, shapes or attributes"));
  }
  if (!mailbox.failure.empty()) return absl::InternalError(mailbox.failure);
  if (queue.empty()) {
    const char* what = mailbox.left.count(from) ? " ended its run" : " has exited";
    return absl::InternalError(absl::StrCat(Describe(from), what, " without joining it"));
  }
  auto message = std::move(queue.front());
  queue.pop_front();
  return message;
}

void Conversation::Flush(absl::Span<const Receipt> receipts, Stop stop) {
  World::Lock lock(world_.mutex_);
  const World::Mailbox& mailbox = world_.mailboxes_[id_];
  const auto done = [&] {
    return !mailbox.failure.empty() ||
           std::all_of(receipts.begin(), receipts.end(), std::mem_fn(&Receipt::expired));
  };
  world_.Await(lock, done, terms_->timeout, stop).IgnoreError();
}

// If the notice can't be sent, the others' timeouts stand in for it.
void Conversation::Leave(int party, const absl::Status& outcome) try {
  const std::string failure =
      outcome.ok() ? "" : absl::StrCat(Describe(party), " failed: ", outcome.message());
  const auto message = Message::Make(Heading(Message::Kind::kLeft, party, failure.size()), {});
  if (!message.ok()) return;
  failure.copy((*message)->payload(), failure.size());
  std::lock_guard lock(world_.mutex_);
  world_.Post(*message, {terms_->processes.begin(), terms_->processes.end()}).IgnoreError();
} catch (const std::bad_alloc&) {
}

absl::StatusOr<std::vector<std::string>> AllGather(World& world, absl::string_view data,
                                                   Stop stop) {
  HLOX_ASSIGN_OR_RETURN(const Seconds timeout, RequestedTimeout());
  std::vector<int> everyone(world.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  HLOX_RETURN_IF_ERROR(world.CheckJoined());
  Conversation conversation(std::make_shared<Conversation::Terms>(
      Conversation::Terms{&world, /*channel=*/0, everyone, "setting up", 0, timeout}));
  const Conversation::Subject subject{"all-gather"};
  const auto receipt = conversation.Send(world.rank(), everyone, subject, data.size(),
                                         [&](char* payload) { data.copy(payload, data.size()); });
  absl::Status status = receipt.status();
  std::vector<std::string> gathered;
  for (int process = 0; process < world.size() && status.ok(); ++process) {
    const auto message = conversation.Receive(process, world.rank(), subject, stop);
    status = message.status();
    if (message.ok()) gathered.emplace_back((*message)->text());
  }
  if (status.ok()) conversation.Flush({*receipt}, stop);
  conversation.Leave(world.rank(), status);
  if (status.ok()) return gathered;
  return absl::Status(status.code(),
                      absl::StrCat("Setting up a client across processes: ", status.message()));
}

}  // namespace xla::distributed
