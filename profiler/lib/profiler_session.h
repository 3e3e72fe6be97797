// One profile: starts every source of events, stops them, and writes what they saw.

#ifndef HLOX_PROFILER_LIB_PROFILER_SESSION_H_
#define HLOX_PROFILER_LIB_PROFILER_SESSION_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "profiler/lib/profiler_interface.h"

namespace profiler {

class ProfilerSession {
 public:
  // What the profile's timestamps count from. A host that merges profiles wants the epoch.
  enum class Origin { kStart, kUnixEpoch };

  // Starts recording. Fails with AlreadyExists while the process has another session running.
  static absl::StatusOr<std::unique_ptr<ProfilerSession>> Create(const ProfileOptions& options);
  ~ProfilerSession();

  // Stops recording, and returns a serialized XSpace. Call it once at most.
  std::string Finish(Origin origin = Origin::kStart);

 private:
  explicit ProfilerSession(const ProfileOptions& options);
  std::vector<ThreadEvents> Stop();

  const int process_;
  Timebase timebase_;
  std::vector<std::unique_ptr<ProfilerInterface>> sources_;
  bool running_ = true;
};

std::string Hostname();

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_PROFILER_SESSION_H_
