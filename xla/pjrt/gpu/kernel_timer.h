// Times each step on the device while a profile is recorded, with a pair of events around it.

#ifndef HLOX_XLA_PJRT_GPU_KERNEL_TIMER_H_
#define HLOX_XLA_PJRT_GPU_KERNEL_TIMER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "profiler/lib/profiler_interface.h"
#include "xla/pjrt/gpu/loaded_program.h"

namespace xla::gpu {

class KernelTimer {
 public:
  // Null unless a profile is being recorded.
  static std::shared_ptr<KernelTimer> Active();

  explicit KernelTimer(int64_t max_events) : max_events_(max_events) {}
  ~KernelTimer();

  // `issue` puts the step on the card's compute stream. The card's context must be current.
  absl::Status Time(Card& card, const std::shared_ptr<const SharedProgram>& program,
                    const Step& step, absl::FunctionRef<absl::Status()> issue);

  // Waits a while for the steps that are still running, and adds a plane for each card.
  void Write(const profiler::Timebase& timebase, profiler::XSpace& space);

 private:
  struct Record {
    const SharedProgram* program;
    const Step* step;
    int64_t correlation_id;
    CUevent start, end;
    double start_ns = 0, duration_ns = 0;  // On the host's clock.
  };

  struct Lane {
    absl::Status Synchronize(Card& card);
    absl::StatusOr<CUevent> Mark(CUstream stream);
    void Harvest();

    // The driver gives intervals as floats, so each is measured from the last known time.
    CUevent known = nullptr;
    double known_ns = 0;
    std::deque<Record> running;
    std::vector<Record> finished;
    std::vector<CUevent> spare, all;
    int64_t dropped = 0;
  };

  std::mutex mutex_;
  int64_t max_events_;
  std::map<Card*, Lane> lanes_;
  std::map<const SharedProgram*, std::shared_ptr<const SharedProgram>> programs_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_KERNEL_TIMER_H_
