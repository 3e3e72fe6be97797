// A device's runs, which happen one at a time and in order.
//
// The queue has a thread, but a caller that waits for a run which hasn't started does it itself:
// that saves two wake-ups, and keeps the data in the caller's cache. While callers keep doing so,
// the thread is not even woken, and only looks in now and then for work that nobody came for.

#ifndef HLOX_XLA_PJRT_COMMON_WORK_QUEUE_H_
#define HLOX_XLA_PJRT_COMMON_WORK_QUEUE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "xla/pjrt/executable_run_options.h"

namespace xla {

struct Task {
  virtual ~Task() = default;
  virtual void Run(const std::atomic<int32_t>& cancelled) = 0;

  // Whether a caller may run it. It must not block, and should be brief: a caller that is running
  // it can't poll its Interruption.
  bool suits_caller = false;
  // Whether it is certain to end soon. Such a task is never cancelled.
  bool bounded = false;
  // How long any other may run before an interruption cancels it.
  std::chrono::nanoseconds patience{0};
};

class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
 public:
  // Tasks are numbered from 1, so ticket 0 is always done.
  using Ticket = uint64_t;
  static constexpr Ticket kMaxInFlight = 32;

  WorkQueue();
  ~WorkQueue();

  // Holds back a caller that has run ahead. Call it before Enqueue.
  absl::Status AwaitRoom(const ExecutableRunOptions& options);
  Ticket Enqueue(std::unique_ptr<Task> task);

  // A task is destroyed before it counts as done.
  bool IsDone(Ticket ticket) const { return done_.load(std::memory_order_acquire) >= ticket; }
  bool idle() const { return IsDone(enqueued_.load(std::memory_order_relaxed)); }
  // Whether the task was unfinished when this process was forked, and so will never run here.
  bool WasLost(Ticket ticket) const;

  // An interruption gives up the tasks that are queued: once one of them outlasts its patience, it
  // is cancelled, with the unbounded ones behind it. Giving them up again ends the patience.
  absl::Status Await(Ticket ticket, Interruption* interruption);
  void WhenDone(Ticket ticket, std::function<void()> callback);
  // For a caller that is about to wait for such a callback. See PjRtBuffer::PrepareToWait.
  absl::Status PrepareToWait(Ticket ticket, bool may_block);

  // Gives up the tasks of each queue that the main thread is waiting for. A signal handler may call
  // it, once StartWatchdog has been called.
  static void NoteInterruption();
  static void StartWatchdog();

  // Cancels unbounded tasks, and lets the thread end when the rest are done.
  void Close();

  // Waits for the tasks of every queue, and cancels the unbounded ones that take longer than
  // `patience`. For a process that is exiting.
  static void DrainAll(std::chrono::milliseconds patience);

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  enum class Thread { kAbsent, kAwake, kDozing, kAsleep };

  void CancelUpTo(Ticket ticket);
  void GiveUp();
  void TakeInterruption();
  bool CancelIfOverdue();
  absl::Status BeginWait(Ticket ticket);
  bool RunNextForCaller(Lock& lock, Clock::time_point arrival);
  void RunNext(Lock& lock);
  void Rouse(Lock& lock, bool urgent);
  void ThreadMain();
  static void WatchdogMain();
  static void BeforeFork();
  static void AfterFork(bool in_child);

  std::mutex mutex_;
  std::deque<std::unique_ptr<Task>> waiting_;
  std::vector<std::pair<Ticket, std::function<void()>>> callbacks_;
  std::atomic<Ticket> enqueued_{0};
  std::atomic<Ticket> done_{0};
  std::vector<std::pair<Ticket, Ticket>> lost_;  // First and last.

  bool running_ = false;
  std::thread::id runner_;
  bool running_is_bounded_ = false;
  Clock::time_point running_is_due_;
  std::atomic<int32_t> cancel_running_{0};
  Ticket cancelled_up_to_ = 0;
  Ticket awaited_by_main_thread_ = 0;
  uint32_t interruptions_seen_;
  Ticket given_up_to_ = 0;
  Clock::time_point given_up_at_;
  Clock::time_point last_reported_at_;
  int polling_callers_ = 0;  // Each may be waiting for the GIL, with a report still to make.
  bool is_patient_ = true;

  Thread thread_ = Thread::kAbsent;
  bool closed_ = false;
  bool caller_expected_ = false;  // Whether a caller came promptly for the last task.
  Clock::time_point last_enqueue_;
  std::atomic<uint32_t> thread_signal_{0};

  Ticket first_awaited_ = UINT64_MAX;  // The earliest ticket that a sleeping caller waits for.
  std::atomic<uint32_t> caller_signal_{0};
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_WORK_QUEUE_H_
