// The native side of task_recorder.py: runs a program's tasks one after another, and times each.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "xla/kernels/abi.h"
#include "xla/kernels/thread_pool.h"

namespace xla {
namespace {

using Clock = std::chrono::steady_clock;

// A unit of a parallel loop, or with a width of 1, a stretch of the run between loops and marks.
struct Row {
  int32_t span;
  int32_t width;
  int32_t unit;
  float seconds;
};

struct Recorder {
  std::unique_ptr<ThreadPool> pool;
  ThreadPool* usual_pool = nullptr;
  bool is_recording = false;
  std::vector<Row> rows;
  int32_t span = 0;
  Clock::time_point last;
  Clock::duration reading_time;  // Of the clock itself, which is left out of each row.

  void EndRow(int32_t width, int32_t unit) {
    if (!is_recording) return;
    const Clock::time_point now = Clock::now();
    const Clock::duration time = std::max(now - last - reading_time, Clock::duration::zero());
    rows.push_back({span, width, unit, std::chrono::duration<float>(time).count()});
    last = now;
  }
} recorder;

void TimeUnits(const ThreadPool::Units& units, int width) {
  recorder.EndRow(1, 0);
  for (int64_t unit = 0, count = units.count(); unit < count; ++unit) {
    units.Run(unit, unit + 1);
    recorder.EndRow(width, unit);
  }
}

void Mark(RunContext*, int32_t span) {
  recorder.EndRow(1, 0);
  recorder.span = span;
}

Clock::duration ReadingTime() {
  constexpr int kReadings = 100, kTries = 5;
  Clock::duration least = Clock::duration::max();
  for (int i = 0; i < kTries; ++i) {
    const Clock::time_point start = Clock::now();
    for (int reading = 1; reading < kReadings; ++reading) Clock::now();
    least = std::min(least, (Clock::now() - start) / kReadings);
  }
  return least;
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace

#pragma GCC visibility push(default)

// Programs that are loaded from now on tell the recorder which span they are in, and not profilers.
extern "C" void take_marks() { RegisterSymbol("hlox_mark", reinterpret_cast<void*>(&Mark)); }

// Until `restore_pool`, runs use so many threads, or have their work split as if they did.
extern "C" void replace_pool(int threads, bool pretend) {
  recorder.pool = std::make_unique<ThreadPool>(threads, pretend ? TimeUnits : nullptr);
  recorder.usual_pool = ThreadPool::ReplaceDefault(recorder.pool.get());
}

extern "C" void restore_pool() {
  ThreadPool::ReplaceDefault(recorder.usual_pool);
  recorder.pool = nullptr;
}

extern "C" void start_recording() {
  recorder.rows.clear();
  recorder.span = 0;
  recorder.reading_time = ReadingTime();
  recorder.is_recording = true;
  recorder.last = Clock::now();
}

// Returns the number of rows.
extern "C" int64_t stop_recording() {
  recorder.EndRow(1, 0);
  recorder.is_recording = false;
  return recorder.rows.size();
}

extern "C" void copy_rows(void* target) {
  std::copy(recorder.rows.begin(), recorder.rows.end(), static_cast<Row*>(target));
}

// How much longer than one of its tasks a loop of two takes on two threads: the median.
extern "C" double fork_and_join_seconds() {
  // Long enough that the caller doesn't do both tasks itself.
  static constexpr double kTaskSeconds = 3e-6;
  constexpr int kSamples = 5001;
  const TaskFunction wait = [](void*, int64_t begin, int64_t end) {
    const Clock::time_point start = Clock::now();
    while (SecondsSince(start) < kTaskSeconds * (end - begin)) continue;
  };
  ThreadPool pool(2);
  std::vector<double> samples(kSamples);
  for (double& sample : samples) {
    const Clock::time_point start = Clock::now();
    pool.ParallelFor(wait, nullptr, 2);
    sample = SecondsSince(start) - kTaskSeconds;
  }
  std::nth_element(samples.begin(), samples.begin() + kSamples / 2, samples.end());
  return samples[kSamples / 2];
}

#pragma GCC visibility pop

}  // namespace xla
