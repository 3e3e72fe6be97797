// Collects the spans of TraceMe, in a buffer for each thread.

#ifndef HLOX_PROFILER_LIB_TRACEME_RECORDER_H_
#define HLOX_PROFILER_LIB_TRACEME_RECORDER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/lib/span_text.h"

namespace profiler {

// A recording keeps the spans up to its own level. kAlways is for tracers with their own option.
enum TraceLevel : int { kAlways = 0, kCritical = 1, kInfo = 2, kVerbose = 3 };

struct TraceEvent {
  std::string_view name;
  uint64_t start_ticks = 0;
  uint64_t end_ticks = 0;
  Metadata metadata;
};

struct ThreadIdentity {
  static ThreadIdentity Current();

  int64_t id = 0;
  std::string name;
};

// What one thread has recorded.
class ThreadEvents {
 public:
  void Append(uint64_t start_ticks, uint64_t end_ticks, std::string_view packed_text);
  // Visits the events in the order in which they ended. Their text lasts as long as this does.
  void ForEach(const std::function<void(const TraceEvent&)>& visit) const;

  ThreadIdentity thread;
  int64_t count = 0;
  int64_t bytes = 0;
  int64_t dropped = 0;  // For lack of room.

 private:
  struct Block {
    std::unique_ptr<char, void (*)(void*)> data;
    size_t capacity;
    size_t used;
  };
  bool AddBlock(size_t least);

  std::vector<Block> blocks_;
};

class TraceMeRecorder {
 public:
  static constexpr int64_t kDefaultCapacity = 1 << 20;

  struct OpenSpan {
    explicit OpenSpan(std::string_view name);  // Begins it.

    SpanText text;
    uint64_t recording;  // Which one it began in.
    uint64_t start_ticks;
  };

  // Each thread keeps `capacity` events. Returns false if a recording is already running.
  static bool Start(int level, int64_t capacity = kDefaultCapacity);
  // Returns the spans that began and ended since Start, those of finished threads included.
  static std::vector<ThreadEvents> Stop();

  static bool Active(int level = kCritical) {
    return __builtin_expect(level_.load(std::memory_order_relaxed) >= level, 0);
  }

  // Records the span as the calling thread's.
  static void End(const OpenSpan& span);

 private:
  static void ForgetAfterFork();

  static std::atomic<int> level_;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_TRACEME_RECORDER_H_
