#include "xla/pjrt/gpu/watcher.h"

#include <algorithm>
#include <thread>

#include "absl/container/inlined_vector.h"
#include "xla/kernels/threads.h"

namespace xla::gpu {
namespace {

constexpr std::chrono::milliseconds kBatchPeriod{1};
// For releases on another thread. They may need a lock that the waiter holds, such as Python's.
constexpr std::chrono::seconds kPatience{1};
// One release may lead to another: a buffer gives up its memory, and that memory its region.
constexpr int kDrainRounds = 3;

}  // namespace

Watcher::Watcher(EventPool& events, CUstream compute) : events_(events), compute_(compute) {
  const auto thread = StartThread("hlox-gpu-watch", [this] { ThreadMain(); });
  if (thread) pthread_detach(*thread);
  stopped_ = !thread;
}

void Watcher::Notify(std::shared_ptr<Event> event, std::function<void(absl::Status)> callback) {
  Lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    return callback(event->Await());
  }
  notifications_.push_back({std::move(event), std::move(callback)});
  backoff_ = Backoff();
  changed_.notify_all();
}

void Watcher::ReleaseAfter(std::shared_ptr<Event> event, std::shared_ptr<void> held) {
  Lock lock(mutex_);
  releases_.push_back({std::move(event), std::move(held)});
  if (idle_) changed_.notify_all();
}

void Watcher::ReleaseAfterCompute(std::shared_ptr<void> held) {
  Lock lock(mutex_);
  batch_.push_back(std::move(held));
  if (idle_) changed_.notify_all();
}

void Watcher::MarkBatch() {
  if (batch_.empty()) return;
  // If that fails the device is lost, and nothing runs on it any more.
  releases_.push_back({events_.Record(compute_).value_or(nullptr),
                       std::make_shared<decltype(batch_)>(std::exchange(batch_, {}))});
}

void Watcher::ReleaseDue(Lock& lock) {
  MarkBatch();
  std::vector<Release> due, pending;
  absl::InlinedVector<CUstream, 4>
      busy;  // Later events of these streams aren't worth asking about.
  for (Release& release : releases_) {
    Event* event = release.event.get();
    bool done = event == nullptr;
    if (!done && std::find(busy.begin(), busy.end(), event->stream()) == busy.end()) {
      done = event->IsDone();
      if (!done) busy.push_back(event->stream());
    }
    (done ? due : pending).push_back(std::move(release));
  }
  releases_.swap(pending);
  if (due.empty()) return;
  ++dropping_;
  lock.unlock();
  due.clear();
  lock.lock();
  --dropping_;
  changed_.notify_all();
}

bool Watcher::NotifyDue(Lock& lock) {
  const auto first_due = std::stable_partition(
      notifications_.begin(), notifications_.end(),
      [](const Notification& notification) { return !notification.event->IsDone(); });
  if (first_due == notifications_.end()) return false;
  std::vector<Notification> due(std::make_move_iterator(first_due),
                                std::make_move_iterator(notifications_.end()));
  notifications_.erase(first_due, notifications_.end());
  backoff_ = Backoff();
  lock.unlock();
  for (Notification& notification : due) notification.callback(notification.event->Await());
  due.clear();
  lock.lock();
  return true;
}

void Watcher::Collect() {
  Lock lock(mutex_);
  ReleaseDue(lock);
}

void Watcher::Drain() {
  Lock lock(mutex_);
  for (int round = 0; round < kDrainRounds; ++round) {
    MarkBatch();
    std::vector<std::shared_ptr<Event>> events;
    for (const Release& release : releases_) {
      if (release.event != nullptr) events.push_back(release.event);
    }
    lock.unlock();
    for (const std::shared_ptr<Event>& event : events) event->Await().IgnoreError();
    lock.lock();
    ReleaseDue(lock);
    changed_.wait_for(lock, kPatience, [&] { return dropping_ == 0; });
  }
}

void Watcher::Stop() {
  Lock lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, kPatience, [&] { return dropping_ == 0; });
}

void Watcher::ThreadMain() {
  auto next_batch = std::chrono::steady_clock::now();
  for (Lock lock(mutex_); !stopped_ || !notifications_.empty();) {
    if (NotifyDue(lock)) continue;
    if (const auto now = std::chrono::steady_clock::now(); now >= next_batch && !stopped_) {
      next_batch = now + kBatchPeriod;
      ReleaseDue(lock);
    } else if (!notifications_.empty()) {
      if (const auto sleep = backoff_.NextSleep(); sleep.count() > 0) {
        changed_.wait_for(lock, sleep);
      } else {
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
      }
    } else if (!releases_.empty() || !batch_.empty()) {
      changed_.wait_until(lock, next_batch);
    } else if (!stopped_) {
      idle_ = true;
      changed_.wait(lock);
      idle_ = false;
    }
  }
}

}  // namespace xla::gpu
