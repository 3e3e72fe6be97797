// Marks a span of a thread's time for the profiler. While nothing records, it costs one load.
//
//   profiler::TraceMe trace("Compile");
//   profiler::TraceMe trace([&] { return absl::StrCat("Run ", name); }, profiler::kVerbose);

#ifndef HLOX_PROFILER_LIB_TRACEME_H_
#define HLOX_PROFILER_LIB_TRACEME_H_

#include <string>
#include <string_view>
#include <type_traits>

#include "profiler/lib/traceme_recorder.h"

namespace profiler {

class TraceMe {
 public:
  explicit TraceMe(std::string_view name, int level = kCritical) {
    if (TraceMeRecorder::Active(level)) span_ = TraceMeRecorder::Begin(name);
  }

  // `make_name` is called only while recording.
  template <typename MakeName, typename = std::enable_if_t<std::is_invocable_v<MakeName>>>
  explicit TraceMe(MakeName make_name, int level = kCritical) {
    if (TraceMeRecorder::Active(level)) span_ = TraceMeRecorder::Begin(make_name());
  }

  TraceMe(const TraceMe&) = delete;
  TraceMe& operator=(const TraceMe&) = delete;
  ~TraceMe() { Stop(); }

  bool recording() const { return span_ != nullptr; }

  void AddMetadata(std::string_view key, std::string_view value) {
    if (recording()) span_->event.metadata.emplace_back(key, value);
  }

  // Ends the span early.
  void Stop() {
    if (recording()) TraceMeRecorder::End(std::exchange(span_, nullptr));
  }

 private:
  TraceMeRecorder::OpenSpan* span_ = nullptr;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_TRACEME_H_
