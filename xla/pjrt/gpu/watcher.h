// Acts when the device has got far enough, on a thread of its own, so that no caller has to wait.

#ifndef HLOX_XLA_PJRT_GPU_WATCHER_H_
#define HLOX_XLA_PJRT_GPU_WATCHER_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "xla/pjrt/gpu/event.h"

namespace xla::gpu {

// It is never destroyed, and its thread stops when the process exits.
class Watcher {
 public:
  Watcher(EventPool& events, CUstream compute);

  // Calls `callback` with the event's outcome, as soon as it can.
  void Notify(std::shared_ptr<Event> event, std::function<void(absl::Status)> callback);

  // Drops `held` once the event is done. Such releases are made in batches, every millisecond.
  void ReleaseAfter(std::shared_ptr<Event> event, std::shared_ptr<void> held);
  // The same, after all that is on the compute stream now. A batch shares one event.
  void ReleaseAfterCompute(std::shared_ptr<void> held);

  // Makes the releases that are due, on this thread.
  void Collect();
  // Waits for the device, and makes them all.
  void Drain();

  // For a process that is exiting: the thread releases no more, and ends after its notifications.
  void Stop();

 private:
  struct Release {
    std::shared_ptr<Event> event;
    std::shared_ptr<void> held;
  };
  struct Notification {
    std::shared_ptr<Event> event;
    std::function<void(absl::Status)> callback;
  };
  using Lock = std::unique_lock<std::mutex>;

  void MarkBatch();
  void ReleaseDue(Lock& lock);
  bool NotifyDue(Lock& lock);
  void ThreadMain();

  EventPool& events_;
  const CUstream compute_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::shared_ptr<void>> batch_;
  std::vector<Release> releases_;
  std::vector<Notification> notifications_;
  Backoff backoff_;   // Since the last notification was asked for or made.
  int dropping_ = 0;  // Threads that have taken releases off the list, and are making them.
  bool idle_ = false;
  bool stopped_ = false;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_WATCHER_H_
