#include "xla/pjrt/common/work_queue.h"

#include <algorithm>
#include <optional>

#include "base/status_macros.h"
#include "xla/kernels/threads.h"

namespace xla {
namespace {

// How long a lone task is left for its caller to claim.
constexpr std::chrono::microseconds kGrace{50};
// A caller that comes for its task within this time is expected to do so again.
constexpr std::chrono::microseconds kPrompt{100};
// How often a dozing thread looks in, and for how long after the last task.
constexpr std::chrono::milliseconds kDozePeriod{2};
constexpr std::chrono::milliseconds kDozeLength{20};
// A run is cancelled no sooner than this after the last report of an interruption. JAX may then
// begin a wait of its own, which looks for signals every 200 ms, and must raise KeyboardInterrupt
// before it sees the run fail.
constexpr std::chrono::milliseconds kNotice{500};
// One interruption may be reported in several ways within this time.
constexpr std::chrono::milliseconds kEcho{300};
constexpr std::chrono::milliseconds kWatchPeriod{20};

std::atomic<bool> has_watchdog{false};
std::atomic<uint32_t> interruptions{0};
std::atomic<uint32_t> watchdog_signal{0};

void WakeWatchdog() {
  ++watchdog_signal;
  FutexWakeAll(watchdog_signal);
}

struct Registry {
  std::mutex mutex;
  std::vector<WorkQueue*> queues;
};

Registry& AllQueues() {
  static auto* registry = new Registry;
  return *registry;
}

// Returns when `signal` is raised, after `timeout`, or for no reason.
void Sleep(std::unique_lock<std::mutex>& lock, std::atomic<uint32_t>& signal,
           std::optional<std::chrono::nanoseconds> timeout) {
  const uint32_t seen = signal.load();
  lock.unlock();
  FutexWait(signal, seen, timeout);
  lock.lock();
}

void Raise(std::unique_lock<std::mutex>& lock, std::atomic<uint32_t>& signal) {
  ++signal;
  lock.unlock();
  FutexWakeAll(signal);
  lock.lock();
}

}  // namespace

WorkQueue::WorkQueue() : interruptions_seen_(interruptions) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(BeforeFork, [] { AfterFork(false); }, [] { AfterFork(true); });
  std::lock_guard lock(AllQueues().mutex);
  AllQueues().queues.push_back(this);
}

WorkQueue::~WorkQueue() {
  std::lock_guard lock(AllQueues().mutex);
  std::vector<WorkQueue*>& queues = AllQueues().queues;
  queues.erase(std::find(queues.begin(), queues.end(), this));
}

absl::Status WorkQueue::AwaitRoom(const ExecutableRunOptions& options) {
  const Ticket last = enqueued_.load(std::memory_order_relaxed);
  if (last < kMaxInFlight || IsDone(last - kMaxInFlight + 1)) return absl::OkStatus();
  // One sleep makes room for many.
  const absl::Status status = Await(last - kMaxInFlight / 2, options.interruption);
  if (!absl::IsCancelled(status) || !options.succeeds_if_interrupted) return status;
  Lock lock(mutex_);
  given_up_to_ = enqueued_ + 1;  // The task that is about to come is one of those.
  return absl::OkStatus();
}

WorkQueue::Ticket WorkQueue::Enqueue(std::unique_ptr<Task> task) {
  Lock lock(mutex_);
  TakeInterruption();
  const bool left_to_caller = caller_expected_ && task->suits_caller && waiting_.empty();
  waiting_.push_back(std::move(task));
  const Ticket ticket = ++enqueued_;
  last_enqueue_ = Clock::now();
  if (!running_) Rouse(lock, !left_to_caller);
  return ticket;
}

// Makes sure that the thread will see the queue: at once if it is urgent.
void WorkQueue::Rouse(Lock& lock, bool urgent) {
  if (thread_ == Thread::kAbsent) {
    // If the system refuses, callers do all the work when they wait.
    const auto handle =
        StartThread("hlox-device", [self = shared_from_this()] { self->ThreadMain(); });
    if (!handle) return;
    pthread_detach(*handle);
    thread_ = Thread::kAwake;
  } else if (thread_ == Thread::kAsleep || (thread_ == Thread::kDozing && urgent)) {
    thread_ = Thread::kAwake;
    Raise(lock, thread_signal_);
  }
}

void WorkQueue::RunNext(Lock& lock) {
  std::unique_ptr<Task> task = std::move(waiting_.front());
  waiting_.pop_front();
  const Ticket ticket = done_ + 1;
  running_ = true;
  runner_ = std::this_thread::get_id();
  running_is_bounded_ = task->bounded;
  cancel_running_.store(!task->bounded && ticket <= cancelled_up_to_, std::memory_order_relaxed);
  if (!task->bounded) running_is_due_ = Clock::now() + task->patience;
  lock.unlock();
  task->Run(cancel_running_);
  task.reset();
  lock.lock();
  running_ = false;
  done_.store(ticket, std::memory_order_release);

  std::vector<std::function<void()>> due;
  for (auto entry = callbacks_.begin(); entry != callbacks_.end();) {
    if (entry->first == ticket) due.push_back(std::move(entry->second));
    entry = entry->first == ticket ? callbacks_.erase(entry) : entry + 1;
  }
  if (ticket >= first_awaited_) {
    first_awaited_ = UINT64_MAX;
    Raise(lock, caller_signal_);
  }
  if (due.empty()) return;
  lock.unlock();
  for (const auto& callback : due) callback();
  due.clear();
  lock.lock();
}

absl::Status WorkQueue::BeginWait(Ticket ticket) {
  if (running_ && runner_ == std::this_thread::get_id() && !IsDone(ticket)) {
    return absl::FailedPreconditionError(
        "A callback cannot wait for the device that is running it");
  }
  TakeInterruption();
  if (OnMainThread()) awaited_by_main_thread_ = std::max(awaited_by_main_thread_, ticket);
  return absl::OkStatus();
}

// Returns whether there was a task for it.
bool WorkQueue::RunNextForCaller(Lock& lock, Clock::time_point arrival) {
  if (running_ || waiting_.empty()) return false;
  const bool suits = waiting_.front()->suits_caller && HasStackForCompiledCode();
  if (!suits && thread_ != Thread::kAbsent) return false;
  caller_expected_ = waiting_.size() == 1 && arrival - last_enqueue_ < kPrompt;
  RunNext(lock);
  return true;
}

absl::Status WorkQueue::Await(Ticket ticket, Interruption* interruption) {
  if (IsDone(ticket)) return absl::OkStatus();
  bool interrupted = false;
  const Clock::time_point arrival = Clock::now();
  Clock::time_point next_poll = arrival + Interruption::kPollPeriod;
  Lock lock(mutex_);
  HLOX_RETURN_IF_ERROR(BeginWait(ticket));
  while (!IsDone(ticket) && !interrupted) {
    if (!RunNextForCaller(lock, arrival)) {
      if (!running_) Rouse(lock, /*urgent=*/true);
      if (IsDone(ticket)) break;
      first_awaited_ = std::min(first_awaited_, ticket);
      Sleep(lock, caller_signal_, Interruption::kPollPeriod);
    }
    if (interruption != nullptr && !IsDone(ticket) && Clock::now() >= next_poll) {
      ++polling_callers_;
      lock.unlock();
      interrupted = interruption->Requested();
      next_poll = Clock::now() + Interruption::kPollPeriod;
      lock.lock();
      --polling_callers_;
    }
  }
  if (!waiting_.empty() && !running_) Rouse(lock, /*urgent=*/true);
  if (!interrupted) return absl::OkStatus();
  GiveUp();
  lock.unlock();
  StartWatchdog();
  WakeWatchdog();
  return absl::CancelledError("The wait was interrupted");
}

absl::Status WorkQueue::PrepareToWait(Ticket ticket, bool may_block) {
  if (IsDone(ticket)) return absl::OkStatus();
  const Clock::time_point arrival = Clock::now();
  Lock lock(mutex_);
  if (absl::Status possible = BeginWait(ticket); !possible.ok() && may_block) return possible;
  if (may_block && ticket == done_ + 1) RunNextForCaller(lock, arrival);
  if (!waiting_.empty() && !running_) Rouse(lock, /*urgent=*/true);
  return absl::OkStatus();
}

void WorkQueue::WhenDone(Ticket ticket, std::function<void()> callback) {
  Lock lock(mutex_);
  if (!IsDone(ticket)) return void(callbacks_.emplace_back(ticket, std::move(callback)));
  lock.unlock();
  callback();
}

void WorkQueue::GiveUp() {
  const Clock::time_point now = Clock::now();
  if (IsDone(given_up_to_)) {
    given_up_at_ = now;
    is_patient_ = true;
  } else if (now - given_up_at_ > kEcho) {
    given_up_at_ = now;
    is_patient_ = false;
  }
  last_reported_at_ = now;
  given_up_to_ = std::max<Ticket>(given_up_to_, enqueued_);
}

// The watchdog may come late, so whoever adds a task or a wait does this first: an interruption
// must not give up what was asked for after it.
void WorkQueue::TakeInterruption() {
  const uint32_t count = interruptions.load();
  if (std::exchange(interruptions_seen_, count) == count) return;
  if (!IsDone(awaited_by_main_thread_)) GiveUp();
}

// Returns whether there is still a task to watch.
bool WorkQueue::CancelIfOverdue() {
  if (IsDone(given_up_to_) || cancelled_up_to_ >= given_up_to_) return false;
  const Clock::time_point now = Clock::now();
  const bool is_overdue =
      running_ && !running_is_bounded_ && (now > running_is_due_ || !is_patient_);
  const bool had_notice = polling_callers_ == 0 && now - last_reported_at_ > kNotice;
  if (is_overdue && had_notice) CancelUpTo(given_up_to_);
  return true;
}

void WorkQueue::NoteInterruption() {
  ++interruptions;
  WakeWatchdog();
}

void WorkQueue::StartWatchdog() {
  if (has_watchdog.load(std::memory_order_relaxed) || has_watchdog.exchange(true)) return;
  const auto handle = StartThread("hlox-watchdog", WatchdogMain);
  handle ? void(pthread_detach(*handle)) : void(has_watchdog = false);
}

void WorkQueue::WatchdogMain() {
  while (true) {
    const uint32_t seen = watchdog_signal.load();
    std::optional<std::chrono::nanoseconds> timeout;
    Lock all(AllQueues().mutex);
    for (WorkQueue* queue : AllQueues().queues) {
      std::lock_guard lock(queue->mutex_);
      queue->TakeInterruption();
      if (queue->CancelIfOverdue()) timeout = kWatchPeriod;
    }
    all.unlock();
    FutexWait(watchdog_signal, seen, timeout);
  }
}

void WorkQueue::CancelUpTo(Ticket ticket) {
  cancelled_up_to_ = std::max(cancelled_up_to_, ticket);
  if (running_ && !running_is_bounded_ && !IsDone(ticket)) cancel_running_ = 1;
}

void WorkQueue::ThreadMain() {
  Lock lock(mutex_);
  while (!closed_ || !waiting_.empty()) {
    const Clock::duration age = Clock::now() - last_enqueue_;
    std::optional<std::chrono::nanoseconds> timeout;
    if (!waiting_.empty() && !running_) {
      if (waiting_.size() > 1 || !waiting_.front()->suits_caller || age >= kGrace) {
        caller_expected_ = false;
        RunNext(lock);
        continue;
      }
      timeout = kGrace - age;
    } else if (caller_expected_ && age < kDozeLength) {
      timeout = kDozePeriod;
    }
    thread_ = timeout ? Thread::kDozing : Thread::kAsleep;
    Sleep(lock, thread_signal_, timeout);
    thread_ = Thread::kAwake;
  }
  thread_ = Thread::kAbsent;
}

void WorkQueue::Close() {
  Lock lock(mutex_);
  closed_ = true;
  CancelUpTo(enqueued_);
  Raise(lock, thread_signal_);
}

void WorkQueue::DrainAll(std::chrono::milliseconds patience) {
  std::vector<std::pair<std::shared_ptr<WorkQueue>, Ticket>> pending;
  {
    std::lock_guard lock(AllQueues().mutex);
    for (WorkQueue* queue : AllQueues().queues) {
      auto alive = queue->weak_from_this().lock();
      if (alive != nullptr) pending.emplace_back(std::move(alive), queue->enqueued_);
    }
  }
  const Clock::time_point deadline = Clock::now() + patience;
  for (const auto& [queue, ticket] : pending) {
    while (!queue->IsDone(ticket) && Clock::now() < deadline)
      std::this_thread::sleep_for(kDozePeriod);
    std::lock_guard lock(queue->mutex_);
    queue->CancelUpTo(ticket);
  }
  for (const auto& [queue, ticket] : pending) queue->Await(ticket, nullptr).IgnoreError();
}

bool WorkQueue::WasLost(Ticket ticket) const {
  return std::any_of(lost_.begin(), lost_.end(), [&](const auto& range) {
    return range.first <= ticket && ticket <= range.second;
  });
}

void WorkQueue::BeforeFork() {
  AllQueues().mutex.lock();
  for (WorkQueue* queue : AllQueues().queues) queue->mutex_.lock();
}

void WorkQueue::AfterFork(bool in_child) {
  for (WorkQueue* queue : AllQueues().queues) {
    if (in_child) {
      // The child has none of the threads. Tasks are leaked, since it's too early to run any code.
      if (!queue->idle()) queue->lost_.emplace_back(queue->done_ + 1, queue->enqueued_);
      for (std::unique_ptr<Task>& task : queue->waiting_) (void)task.release();
      queue->waiting_.clear();
      queue->done_ = queue->enqueued_.load();
      queue->running_ = false;
      queue->polling_callers_ = 0;
      queue->thread_ = Thread::kAbsent;
    }
    queue->mutex_.unlock();
  }
  if (in_child) has_watchdog = false;
  AllQueues().mutex.unlock();
}

}  // namespace xla
