// A source of events, such as a device. Each profiler session makes one from each factory.

#ifndef HLOX_PROFILER_LIB_PROFILER_INTERFACE_H_
#define HLOX_PROFILER_LIB_PROFILER_INTERFACE_H_

#include <cstdint>
#include <memory>

#include "profiler/lib/clock.h"
#include "profiler/lib/traceme_recorder.h"
#include "profiler/lib/xplane_writer.h"

namespace profiler {

struct ProfileOptions {
  int host_tracer_level = kInfo;
  int python_tracer_level = 0;
  int device_tracer_level = 1;
  int64_t max_events = TraceMeRecorder::kDefaultCapacity;  // For each thread or stream.
};

// The session calls each method once, in this order, holding no lock but perhaps Python's GIL. The
// next session may start once Stop has returned.
// A source that fails says so with XSpace::AddWarning, so that the others' events are kept.
class ProfilerInterface {
 public:
  virtual ~ProfilerInterface() = default;

  virtual void Start() = 0;
  virtual void Stop() = 0;
  // Not called if the profile is abandoned.
  virtual void CollectData(const Timebase& timebase, XSpace& space) = 0;
};

// Returns null if the options leave the source out.
using ProfilerFactory = std::unique_ptr<ProfilerInterface> (*)(const ProfileOptions& options);

// Returns true, so that a static variable can be initialised with it.
bool RegisterProfilerFactory(ProfilerFactory factory);

// Never the same twice in a process, and never 0: for the stats `program_id` and `run_id`.
int64_t NewTraceId();

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_PROFILER_INTERFACE_H_
