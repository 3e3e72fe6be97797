#include "profiler/lib/traceme.h"

#include <thread>

#include "gtest/gtest.h"

namespace profiler {
namespace {

TEST(TraceMeTest, MakesNoNameWhileOff) {
  TraceMe trace([]() -> std::string { throw "made a name"; });
  EXPECT_FALSE(trace.recording());
}

TEST(TraceMeTest, RecordsNestedSpansUpToItsLevel) {
  ASSERT_TRUE(TraceMeRecorder::Start(kInfo));
  EXPECT_FALSE(TraceMeRecorder::Start(kInfo));
  {
    TraceMe outer("outer");
    outer.AddMetadata("key", "a,b#c=d");
    TraceMe inner([] { return "inner"; }, kInfo);
    TraceMe hidden("hidden", kVerbose);
  }
  const auto threads = TraceMeRecorder::Stop();
  ASSERT_EQ(threads.size(), 1);
  ASSERT_EQ(threads[0].events.size(), 2);
  const TraceEvent &inner = threads[0].events[0], &outer = threads[0].events[1];
  EXPECT_EQ(inner.name, "inner");
  EXPECT_EQ(outer.metadata.at(0).second, "a,b#c=d");
  EXPECT_LE(outer.start_ns, inner.start_ns);
  EXPECT_LE(inner.end_ns, outer.end_ns);
}

TEST(TraceMeTest, KeepsFinishedThreadsAndCountsWhatItDrops) {
  TraceMeRecorder::Start(kCritical, /*capacity=*/3);
  std::thread([] {
    for (int i = 0; i < 5; ++i) TraceMe trace("step");
  }).join();
  const auto threads = TraceMeRecorder::Stop();
  ASSERT_EQ(threads.size(), 1);
  EXPECT_EQ(threads[0].events.size(), 3);
  EXPECT_EQ(threads[0].dropped, 2);
}

TEST(TraceMeTest, SpanOfAnEarlierRecordingIsLeftOut) {
  TraceMeRecorder::Start(kCritical);
  TraceMe stale("stale");
  TraceMeRecorder::Stop();
  TraceMeRecorder::Start(kCritical);
  stale.Stop();
  EXPECT_TRUE(TraceMeRecorder::Stop().empty());
}

}  // namespace
}  // namespace profiler
