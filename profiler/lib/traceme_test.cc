#include "profiler/lib/traceme.h"

#include <atomic>
#include <thread>

#include "gtest/gtest.h"

namespace profiler {
namespace {

std::vector<TraceEvent> EventsOf(const ThreadEvents& thread) {
  std::vector<TraceEvent> events;
  thread.ForEach([&](const TraceEvent& event) { events.push_back(event); });
  return events;
}

TEST(TraceMeTest, MakesNoNameWhileOff) {
  TraceMe trace([]() -> std::string { throw "made a name"; }, kAlways);
  EXPECT_FALSE(trace.recording());
}

TEST(TraceMeTest, RecordsNestedSpansUpToItsLevel) {
  ASSERT_TRUE(TraceMeRecorder::Start(kInfo));
  EXPECT_FALSE(TraceMeRecorder::Start(kInfo));
  {
    TraceMe outer("outer");
    TraceMe inner([] { return "inner"; }, kInfo);
    TraceMe hidden("hidden", kVerbose);
  }
  const auto threads = TraceMeRecorder::Stop();
  ASSERT_EQ(threads.size(), 1);
  const auto events = EventsOf(threads[0]);
  ASSERT_EQ(events.size(), 2);
  const TraceEvent &inner = events[0], &outer = events[1];
  EXPECT_EQ(inner.name, "inner");
  EXPECT_LE(outer.start_ticks, inner.start_ticks);
  EXPECT_LE(inner.end_ticks, outer.end_ticks);
}

TEST(TraceMeTest, MetadataKeepsItsTypeAndItsText) {
  const std::string large(3 << 20, '#');
  TraceMeRecorder::Start(kCritical);
  {
    TraceMe trace("a#b=c,d#");
    trace.AddMetadata("text", "1,b#c=d");
    trace.AddMetadata("integer", -7);
    trace.AddMetadata("large", large);
    trace.AddMetadata("real", 0.5f);
  }
  const auto threads = TraceMeRecorder::Stop();
  const TraceEvent event = EventsOf(threads.at(0)).at(0);
  EXPECT_EQ(event.name, "a#b=c,d#");
  const Metadata expected = {
      {"text", "1,b#c=d"}, {"integer", int64_t{-7}}, {"large", large}, {"real", 0.5}};
  EXPECT_TRUE(event.metadata == expected);
}

TEST(TraceMeTest, KeepsFinishedThreadsAndCountsWhatItDrops) {
  TraceMeRecorder::Start(kCritical, /*capacity=*/3000);
  std::thread([] {
    for (int i = 0; i < 3002; ++i) TraceMe trace("step");
  }).join();
  const auto threads = TraceMeRecorder::Stop();
  ASSERT_EQ(threads.size(), 1);
  EXPECT_EQ(EventsOf(threads[0]).size(), 3000);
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

TEST(TraceMeTest, StartsAndStopsWhileThreadsRecord) {
  std::atomic<bool> done{false};
  const auto record = [&] {
    for (int64_t turn = 0; !done; ++turn) TraceMe("turn").AddMetadata("number", turn);
  };
  std::thread first(record), second(record);
  for (int recordings = 0; recordings < 20;) {
    TraceMeRecorder::Start(kCritical, /*capacity=*/1000);
    std::thread([] { TraceMe trace("brief"); }).join();
    const auto threads = TraceMeRecorder::Stop();
    recordings += threads.size() > 1;
    for (const ThreadEvents& thread : threads) {
      const auto events = EventsOf(thread);
      for (size_t i = 1; i < events.size(); ++i) {
        EXPECT_EQ(std::get<int64_t>(events[i].metadata.at(0).second),
                  std::get<int64_t>(events[i - 1].metadata.at(0).second) + 1);
      }
    }
  }
  done = true;
  first.join();
  second.join();
}

}  // namespace
}  // namespace profiler
