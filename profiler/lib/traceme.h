// Marks a span of a thread's time for the profiler. While nothing records, it costs one load.
//
//   profiler::TraceMe trace("Compile");
//   profiler::TraceMe trace([&] { return absl::StrCat("Run ", name); }, profiler::kVerbose);

#ifndef HLOX_PROFILER_LIB_TRACEME_H_
#define HLOX_PROFILER_LIB_TRACEME_H_

#include <new>
#include <string_view>
#include <type_traits>

#include "profiler/lib/traceme_recorder.h"

namespace profiler {

class TraceMe {
 public:
  explicit TraceMe(std::string_view name, int level = kCritical) {
    if (TraceMeRecorder::Active(level)) Begin(name);
  }

  // `make_name` is called only while recording.
  template <typename MakeName, typename = std::enable_if_t<std::is_invocable_v<MakeName>>>
  explicit TraceMe(MakeName make_name, int level = kCritical) {
    if (TraceMeRecorder::Active(level)) Begin(make_name());
  }

  TraceMe(const TraceMe&) = delete;
  TraceMe& operator=(const TraceMe&) = delete;
  ~TraceMe() { Stop(); }

  bool recording() const { return recording_; }

  // Integers and reals stay numbers in the profile, and text stays text.
  template <typename Value>
  void AddMetadata(std::string_view key, const Value& value) {
    if (!recording_) return;
    if constexpr (std::is_integral_v<Value>) {
      span_.text.Add(key, static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      span_.text.Add(key, static_cast<double>(value));
    } else {
      span_.text.Add(key, std::string_view(value));
    }
  }

  // Ends the span early.
  void Stop() {
    if (!recording_) return;
    recording_ = false;
    TraceMeRecorder::End(span_);
    span_.~OpenSpan();
  }

 private:
  void Begin(std::string_view name) {
    new (&span_) TraceMeRecorder::OpenSpan(name);
    recording_ = true;
  }

  bool recording_ = false;
  union {
    TraceMeRecorder::OpenSpan span_;  // Not even initialised unless `recording_`.
  };
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_TRACEME_H_
