#include "profiler/lib/profiler_session.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace profiler {
namespace {

// A list without a lock, so that a fork can't catch it locked.
struct Registration {
  ProfilerFactory factory;
  Registration* next;
};
std::atomic<Registration*> registrations{nullptr};

void AddSpans(const ThreadEvents& events, const Timebase& timebase, XPlane& plane) {
  plane.NameLine(events.thread.id, events.thread.name);
  plane.CountDropped(events.dropped);
  events.ForEach([&](const TraceEvent& event) {
    const int64_t start = timebase.FromTicks(event.start_ticks);
    plane.AddEvent(events.thread.id, event.name, start, timebase.FromTicks(event.end_ticks) - start,
                   event.metadata);
  });
}

}  // namespace

bool RegisterProfilerFactory(ProfilerFactory factory) {
  auto* entry = new Registration{factory, registrations.load()};
  while (!registrations.compare_exchange_weak(entry->next, entry)) {
  }
  return true;
}

int64_t NewTraceId() {
  static std::atomic<int64_t> last{0};
  return ++last;
}

std::string Hostname() {
  char name[256] = "";
  gethostname(name, sizeof(name) - 1);
  return name;
}

absl::StatusOr<std::unique_ptr<ProfilerSession>> ProfilerSession::Create(
    const ProfileOptions& options) {
  if (!TraceMeRecorder::Start(std::max(options.host_tracer_level, 0), options.max_events)) {
    return absl::AlreadyExistsError(
        "Another profiler is already running in this process. Stop it before starting a new one.");
  }
  return std::unique_ptr<ProfilerSession>(new ProfilerSession(options));
}

ProfilerSession::ProfilerSession(const ProfileOptions& options) : process_(getpid()) {
  for (const Registration* entry = registrations; entry != nullptr; entry = entry->next) {
    if (auto source = entry->factory(options)) sources_.emplace_back(std::move(source))->Start();
  }
}

ProfilerSession::~ProfilerSession() { Stop(); }

// The recorder stops last, since no other session can start until it has.
std::vector<ThreadEvents> ProfilerSession::Stop() {
  if (!std::exchange(running_, false)) return {};
  if (process_ != getpid()) {
    // A forked child has recorded nothing, and the sources' locks may be held by absent threads.
    for (auto& source : sources_) source.release();
    sources_.clear();
    return {};
  }
  for (const auto& source : sources_) source->Stop();
  return TraceMeRecorder::Stop();
}

std::string ProfilerSession::Finish(Origin origin) {
  const std::vector<ThreadEvents> threads = Stop();
  timebase_.Stop();
  XSpace space;
  XPlane& host = space.Plane(kHostPlane);
  for (const ThreadEvents& events : threads) AddSpans(events, timebase_, host);
  for (const auto& source : sources_) source->CollectData(timebase_, space);
  sources_.clear();
  if (origin == Origin::kUnixEpoch) return space.Serialize(Hostname(), timebase_.start_unix_ns());
  XPlane& environment = space.Plane("Task Environment");
  environment.AddStat("profile_start_time", timebase_.start_unix_ns());
  environment.AddStat("profile_stop_time", timebase_.stop_unix_ns());
  return space.Serialize(Hostname(), 0);
}

}  // namespace profiler
