// Collects the spans of TraceMe, in a buffer for each thread.

#ifndef HLOX_PROFILER_LIB_TRACEME_RECORDER_H_
#define HLOX_PROFILER_LIB_TRACEME_RECORDER_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace profiler {

// A recording keeps the spans up to its own level.
enum TraceLevel : int { kCritical = 1, kInfo = 2, kVerbose = 3 };

struct TraceEvent {
  std::string name;
  int64_t start_ns = 0;  // On the steady clock.
  int64_t end_ns = 0;
  std::vector<std::pair<std::string, std::string>> metadata;
};

struct ThreadEvents {
  int64_t thread_id = 0;
  std::vector<TraceEvent> events;  // In the order in which they ended.
  int64_t dropped = 0;             // For lack of room.
};

class TraceMeRecorder {
 public:
  static constexpr int64_t kDefaultCapacity = 1 << 20;

  struct OpenSpan {
    TraceEvent event;
    uint64_t recording;  // Which one it began in.
  };

  // Each thread keeps `capacity` events. Returns false if a recording is already running.
  static bool Start(int level, int64_t capacity = kDefaultCapacity);
  // Returns the spans that began and ended since Start, those of finished threads included.
  static std::vector<ThreadEvents> Stop();

  static bool Active(int level = kCritical) {
    return __builtin_expect(level_.load(std::memory_order_relaxed) >= level, 0);
  }

  static OpenSpan* Begin(std::string_view name);
  static void End(OpenSpan* span);  // Takes ownership.

 private:
  static std::atomic<int> level_;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_TRACEME_RECORDER_H_
