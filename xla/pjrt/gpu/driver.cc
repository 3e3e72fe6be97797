#include "xla/pjrt/gpu/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>

#include "absl/strings/str_cat.h"

namespace xla::gpu {
namespace {

constexpr int kOldestVersion = 13000;

struct State {
  std::mutex mutex;
  DriverApi api;
  void* library = nullptr;
  bool forked = false;
  std::vector<std::string> folders;
};

State& state() {
  static auto* state = new State;
  return *state;
}

// An old driver lacks some symbols, so its version is the better thing to report.
absl::Status CheckVersion(void* library, const std::string& path) {
  const auto get = reinterpret_cast<CUresult (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
  int version = 0;
  if (get == nullptr) return NoGpuError(path + " is not a CUDA driver");
  if (get(&version) != kSuccess || version >= kOldestVersion) return absl::OkStatus();
  return NoGpuError(absl::StrCat("the driver supports CUDA ", version / 1000, ".",
                                 version % 1000 / 10, ", but hlox needs 13.0 or later"));
}

}  // namespace

absl::Status NoGpuError(const std::string& reason) {
  return absl::NotFoundError("there is no GPU that hlox can use: " + reason);
}

absl::Status LoadDriver() {
  HLOX_RETURN_IF_ERROR(CheckNotForked());
  std::lock_guard lock(state().mutex);
  if (state().library != nullptr) return absl::OkStatus();
  const char* setting = std::getenv("HLOX_CUDA_DRIVER");
  const std::string path = setting != nullptr && *setting != '\0' ? setting : "libcuda.so.1";
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return NoGpuError(absl::StrCat("cannot load the CUDA driver (", dlerror(), ")"));
  HLOX_RETURN_IF_ERROR(CheckVersion(library, path));
  DriverApi& api = state().api;
  const char* missing = nullptr;
#define HLOX_BIND(name, symbol, parameters)                                 \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #symbol)); \
  if (api.name == nullptr) missing = #symbol;
  HLOX_CUDA_FUNCTIONS(HLOX_BIND)
#undef HLOX_BIND
  if (missing != nullptr) return NoGpuError(absl::StrCat(path, " lacks ", missing));
  if (const absl::Status started = HLOX_CUDA(Init, 0); !started.ok()) {
    return NoGpuError(std::string(started.message()));
  }
  state().library = library;
  pthread_atfork(nullptr, nullptr, [] { state().forked = true; });
  return absl::OkStatus();
}

absl::Status CheckNotForked() {
  if (!state().forked) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "The GPU cannot be used in a process that was forked after CUDA had started");
}

const DriverApi& Driver() { return state().api; }

absl::Status ToStatus(CUresult result, const char* function) {
  if (result == kSuccess) return absl::OkStatus();
  const char *name = nullptr, *text = nullptr;
  Driver().GetErrorName(result, &name);
  Driver().GetErrorString(result, &text);
  const std::string message =
      absl::StrCat(function, " failed: ", name ? name : absl::StrCat("error ", result),
                   text ? absl::StrCat(" (", text, ")") : "");
  return result == kErrorOutOfMemory ? absl::ResourceExhaustedError(message)
                                     : absl::InternalError(message);
}

void SetLibraryFolders(std::vector<std::string> folders) {
  std::lock_guard lock(state().mutex);
  state().folders = std::move(folders);
}

absl::StatusOr<void*> OpenLibrary(const std::string& name) {
  if (dlsym(state().library, "hlox_simulator") != nullptr) return state().library;
  // A copy that PyTorch has loaded comes first: two versions of one library don't mix.
  if (void* loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  std::string path = name;
  {
    std::lock_guard lock(state().mutex);
    for (const std::string& folder : state().folders) {
      if (access((folder + "/" + name).c_str(), F_OK) != 0) continue;
      path = folder + "/" + name;
      break;
    }
  }
  if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  return absl::FailedPreconditionError(absl::StrCat("Cannot load ", name, " (", dlerror(),
                                                    "). `pip install 'hlox[gpu]'` installs it"));
}

ScopedContext::ScopedContext(CUcontext context) {
  Driver().CtxGetCurrent(&previous_);
  switched_ = previous_ != context && Driver().CtxSetCurrent(context) == kSuccess;
}

ScopedContext::~ScopedContext() {
  // A thread that had no context keeps ours, which makes its next call cheaper.
  if (switched_ && previous_ != nullptr) Driver().CtxSetCurrent(previous_);
}

}  // namespace xla::gpu
