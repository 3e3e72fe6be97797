#include "profiler/lib/clock.h"

#include <chrono>
#include <fstream>
#include <string>

namespace profiler {
namespace {

template <typename Clock>
int64_t Nanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

[[maybe_unused]] bool KernelUsesTimeStampCounter() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc";
}

}  // namespace

int64_t NowNs() { return Nanoseconds<std::chrono::steady_clock>(); }

uint64_t Ticks() {
#if defined(__x86_64__)
  static const bool trusted = KernelUsesTimeStampCounter();
  if (trusted) return __builtin_ia32_rdtsc();
#endif
  return NowNs();
}

Timebase::Reading Timebase::ReadBoth() {
  // The thread may lose its core between two readings, so the tightest of a few pairs is kept.
  Reading best{};
  uint64_t shortest = UINT64_MAX;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const uint64_t before = Ticks();
    const int64_t ns = NowNs();
    if (const uint64_t taken = Ticks() - before; taken < shortest) {
      shortest = taken;
      best = {before + taken / 2, ns};
    }
  }
  return best;
}

Timebase::Timebase()
    : start_(ReadBoth()), start_unix_ns_(Nanoseconds<std::chrono::system_clock>()) {}

void Timebase::Stop() {
  const Reading stop = ReadBoth();
  duration_ns_ = stop.ns - start_.ns;
  if (stop.ticks > start_.ticks) {
    picoseconds_per_tick_ = 1000.0 * duration_ns_ / (stop.ticks - start_.ticks);
  }
}

}  // namespace profiler
