#include "profiler/internal/profiler_pywrap_impl.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "base/status_macros.h"

namespace profiler {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, int error) {
  return absl::UnavailableError("Cannot write the profile to " + path.string() + ": " +
                                std::strerror(error));
}

absl::Status MakeFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return CannotWrite(path, error.value());
  return access(path.c_str(), W_OK) == 0 ? absl::OkStatus() : CannotWrite(path, errno);
}

// Named after the time. Profiles of the same second get a folder each.
absl::StatusOr<fs::path> MakeRunFolder(const fs::path& parent) {
  HLOX_RETURN_IF_ERROR(MakeFolder(parent));
  const std::time_t now = std::time(nullptr);
  std::tm local;
  char stamp[32];
  std::strftime(stamp, sizeof(stamp), "%Y_%m_%d_%H_%M_%S", localtime_r(&now, &local));
  for (int number = 1;; ++number) {
    const fs::path folder = parent / (stamp + (number > 1 ? "_" + std::to_string(number) : ""));
    std::error_code error;
    if (fs::create_directory(folder, error)) return folder;
    if (error && error.value() != EEXIST) return CannotWrite(folder, error.value());
  }
}

// By renaming, since TensorBoard may be watching the folder.
absl::Status WriteFile(const std::string& path, const std::string& data) {
  const std::string partial = path + ".partial";
  std::FILE* file = std::fopen(partial.c_str(), "wb");
  if (file == nullptr) return CannotWrite(path, errno);
  const bool written = std::fwrite(data.data(), 1, data.size(), file) == data.size();
  if (std::fclose(file) == 0 && written && std::rename(partial.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const int error = errno;
  std::remove(partial.c_str());
  return CannotWrite(path, error);
}

}  // namespace

absl::Status ProfilerSessionWrapper::Start(const std::string& logdir,
                                           const ProfileOptions& options) {
  if (!logdir.empty()) {
    HLOX_RETURN_IF_ERROR(MakeFolder(logdir));
  }
  HLOX_ASSIGN_OR_RETURN(auto session, ProfilerSession::Create(options));
  std::error_code error;  // The program may change its folder before the profile is written.
  const std::string absolute = logdir.empty() ? "" : fs::absolute(logdir, error).string();
  std::lock_guard lock(mutex_);
  session_.swap(session);
  logdir_ = absolute;
  last_profile_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::string> ProfilerSessionWrapper::Stop() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<ProfilerSession> session = std::move(session_);
  lock.unlock();
  if (session == nullptr) return absl::FailedPreconditionError("No profiler is running.");
  std::string profile = session->Finish();
  std::lock_guard keep(mutex_);
  if (!logdir_.empty()) last_profile_ = profile;
  return profile;
}

absl::StatusOr<std::string> ProfilerSessionWrapper::ExportToTensorBoard() {
  const absl::Status stopped = Stop().status();
  std::lock_guard lock(mutex_);
  if (!stopped.ok() && last_profile_.empty()) return stopped;
  if (logdir_.empty()) return absl::InvalidArgumentError("The profiler was given no logdir.");
  HLOX_ASSIGN_OR_RETURN(const fs::path folder,
                        MakeRunFolder(fs::path(logdir_) / "plugins" / "profile"));
  const std::string path = folder / (Hostname() + ".xplane.pb");
  HLOX_RETURN_IF_ERROR(WriteFile(path, last_profile_));
  return path;
}

}  // namespace profiler
