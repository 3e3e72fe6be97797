// Points in a stream, and waits for them that can be given up.

#ifndef HLOX_XLA_PJRT_GPU_EVENT_H_
#define HLOX_XLA_PJRT_GPU_EVENT_H_

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "xla/pjrt/executable_run_options.h"
#include "xla/pjrt/gpu/driver_api.h"

namespace xla::gpu {

// Paces a loop that polls the device. The driver's own waits can't be interrupted, and a short wait
// ends sooner by spinning than by a wake-up.
class Backoff {
 public:
  // Zero at first, and then a fiftieth of the time waited so far, up to a millisecond.
  std::chrono::nanoseconds NextSleep() const;
  void Pause() const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

class EventPool;

// Any thread may call any method, whatever its current context is.
class Event {
 public:
  Event(EventPool& pool, CUevent handle, CUstream stream)
      : pool_(pool), handle_(handle), stream_(stream) {}
  Event(const Event&) = delete;
  ~Event();

  CUstream stream() const { return stream_; }

  // Also true if the device has failed.
  bool IsDone();
  absl::Status Await(Interruption* interruption = nullptr);
  absl::Status Await(const std::atomic<int32_t>& cancelled);

  // Makes later work on `other` wait for this. The current context must be that of `other`.
  absl::Status Precede(CUstream other);

 private:
  absl::Status Outcome() const;

  EventPool& pool_;
  const CUevent handle_;
  const CUstream stream_;
  std::atomic<CUresult> result_{kErrorNotReady};
};

// Reuses the driver's events. It must outlive them.
class EventPool {
 public:
  explicit EventPool(CUcontext context) : context_(context) {}

  // An event that is done when all that is on `stream` now is.
  absl::StatusOr<std::shared_ptr<Event>> Record(CUstream stream);

  // Makes later work on `later` wait for all that is on `earlier` now.
  absl::Status Order(CUstream earlier, CUstream later);

 private:
  friend class Event;

  const CUcontext context_;
  std::mutex mutex_;
  std::vector<CUevent> spare_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_EVENT_H_
