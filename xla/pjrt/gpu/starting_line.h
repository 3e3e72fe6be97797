// Holds back a replicated run until all of this process's devices have their memory. A collective
// that is on a stream waits for ever for a device that never starts.

#ifndef HLOX_XLA_PJRT_GPU_STARTING_LINE_H_
#define HLOX_XLA_PJRT_GPU_STARTING_LINE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "absl/status/status.h"
#include "xla/pjrt/executable_run_options.h"

namespace xla::gpu {

class StartingLine {
 public:
  explicit StartingLine(int devices) : missing_(devices) {}

  // Each device says whether it is ready, and all get the same answer: the first error, if any.
  absl::Status Meet(const absl::Status& ready, const std::atomic<int32_t>& cancelled) {
    std::unique_lock lock(mutex_);
    --missing_;
    verdict_.Update(ready);
    while (missing_ > 0 && verdict_.ok()) {
      changed_.wait_for(lock, Interruption::kPollPeriod);
      if (missing_ > 0 && cancelled != 0)
        verdict_.Update(absl::CancelledError("The run was cancelled"));
    }
    changed_.notify_all();
    return verdict_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int missing_;
  absl::Status verdict_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_STARTING_LINE_H_
