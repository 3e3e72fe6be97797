// What Python's ProfilerSession does, with no Python in it.

#ifndef HLOX_PROFILER_INTERNAL_PROFILER_PYWRAP_IMPL_H_
#define HLOX_PROFILER_INTERNAL_PROFILER_PYWRAP_IMPL_H_

#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "profiler/lib/profiler_session.h"

namespace profiler {

// It may be started again after each stop, and any thread may call it.
class ProfilerSessionWrapper {
 public:
  // Makes `logdir` unless it is empty, so that a bad one fails before there is anything to lose.
  absl::Status Start(const std::string& logdir, const ProfileOptions& options);

  // Returns the serialized XSpace.
  absl::StatusOr<std::string> Stop();

  // Stops if need be, writes LOGDIR/plugins/profile/RUN/HOST.xplane.pb, and returns that path.
  absl::StatusOr<std::string> ExportToTensorBoard();

 private:
  std::mutex mutex_;  // Never held while the session is called, which may wait for the GIL.
  std::unique_ptr<ProfilerSession> session_;
  std::string logdir_;
  std::string last_profile_;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_INTERNAL_PROFILER_PYWRAP_IMPL_H_
