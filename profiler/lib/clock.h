// Time for profiles: a counter that is cheap to read, and its conversion once recording is over.

#ifndef HLOX_PROFILER_LIB_CLOCK_H_
#define HLOX_PROFILER_LIB_CLOCK_H_

#include <cstdint>

namespace profiler {

// Nanoseconds on the steady clock.
int64_t NowNs();

// The processor's time-stamp counter if the kernel trusts it across cores, and otherwise NowNs.
uint64_t Ticks();

// Turns readings of either clock into picoseconds since the start of a profile.
class Timebase {
 public:
  Timebase();   // Starts now.
  void Stop();  // Measures the length of a tick. Call it before FromTicks.

  int64_t FromTicks(uint64_t ticks) const {
    return ticks > start_.ticks ? (ticks - start_.ticks) * picoseconds_per_tick_ : 0;
  }
  int64_t FromNs(int64_t now_ns) const { return (now_ns - start_.ns) * 1000; }

  double picoseconds_per_tick() const { return picoseconds_per_tick_; }
  int64_t start_unix_ns() const { return start_unix_ns_; }
  int64_t stop_unix_ns() const { return start_unix_ns_ + duration_ns_; }

 private:
  struct Reading {
    uint64_t ticks;
    int64_t ns;
  };
  static Reading ReadBoth();

  Reading start_;
  int64_t start_unix_ns_;
  int64_t duration_ns_ = 0;
  double picoseconds_per_tick_ = 1000;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_CLOCK_H_
