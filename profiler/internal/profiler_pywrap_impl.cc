#include "profiler/internal/profiler_pywrap_impl.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <filesystem>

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
  if (absl::Status made = MakeFolder(parent); !made.ok()) return made;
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
    if (absl::Status made = MakeFolder(logdir); !made.ok()) return made;
  }
  auto session = ProfilerSession::Create(options);
  if (!session.ok()) return session.status();
  std::error_code error;  // The program may change its folder before the profile is written.
  const std::string absolute = logdir.empty() ? "" : fs::absolute(logdir, error).string();
  std::lock_guard lock(mutex_);
  session_.swap(*session);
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
  const absl::StatusOr<fs::path> folder = MakeRunFolder(fs::path(logdir_) / "plugins" / "profile");
  if (!folder.ok()) return folder.status();
  const std::string path = *folder / (Hostname() + ".xplane.pb");
  if (absl::Status written = WriteFile(path, last_profile_); !written.ok()) return written;
  return path;
}

}  // namespace profiler
