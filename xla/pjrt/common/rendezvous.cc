#include "xla/pjrt/common/rendezvous.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/executable_run_options.h"

namespace xla {

absl::Status Rendezvous::Meet(int self, const std::vector<int>& group, uint64_t operation,
                              Buffers buffers, const std::atomic<int32_t>& cancelled,
                              absl::FunctionRef<void(const std::vector<Buffers>&)> work) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Meeting>& slot = gathering_[group];
  if (slot == nullptr) {
    slot = std::make_shared<Meeting>();
    slot->operation = operation;
    slot->buffers.resize(group.size());
  }
  const std::shared_ptr<Meeting> meeting = slot;
  meeting->buffers[std::find(group.begin(), group.end(), self) - group.begin()] = buffers;
  ++meeting->arrived;
  --active_;
  if (meeting->operation != operation) {
    Close(group, *meeting, absl::InternalError("its peers are running a different collective"));
  } else if (meeting->arrived == group.size()) {
    Close(group, *meeting, absl::OkStatus());
  }
  while (meeting->arrived < group.size() && meeting->failure.ok()) {
    const absl::Status obstacle =
        cancelled != 0 ? absl::CancelledError("a participant was cancelled") : FindObstacle(group);
    if (obstacle.ok()) {
      changed_.wait_for(lock, Interruption::kPollPeriod);
    } else {
      Close(group, *meeting, obstacle);
    }
  }
  if (!meeting->failure.ok()) return meeting->failure;

  // From here on the others use this participant's memory, so it can't leave early.
  lock.unlock();
  work(meeting->buffers);
  lock.lock();
  if (++meeting->finished == group.size()) changed_.notify_all();
  changed_.wait(lock, [&] { return meeting->finished == group.size(); });
  return absl::OkStatus();
}

absl::Status Rendezvous::FindObstacle(const std::vector<int>& group) const {
  for (int member : left_) {
    if (std::find(group.begin(), group.end(), member) != group.end()) {
      return absl::InternalError(
          absl::StrCat("participant ", member, " failed or ended without joining it"));
    }
  }
  if (active_ > 0) return absl::OkStatus();
  return absl::InternalError("deadlock: its peers are waiting in other collectives");
}

void Rendezvous::Close(const std::vector<int>& group, Meeting& meeting, absl::Status outcome) {
  meeting.failure = std::move(outcome);
  active_ += meeting.arrived;
  gathering_.erase(group);
  changed_.notify_all();
}

void Rendezvous::Leave(int self) {
  std::lock_guard lock(mutex_);
  left_.push_back(self);
  --active_;
  changed_.notify_all();
}

}  // namespace xla
