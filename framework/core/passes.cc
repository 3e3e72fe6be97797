#include "framework/core/passes.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/status_macros.h"

namespace hlox {
namespace {

using Passes = std::map<std::pair<int, std::string>, GraphPass>;

std::mutex passes_mutex;

Passes& GetPasses() {
  static auto* passes = new Passes;
  return *passes;
}

}  // namespace

bool RegisterPass(int order, const std::string& name, GraphPass pass) {
  std::lock_guard lock(passes_mutex);
  GetPasses().try_emplace({order, name}, std::move(pass));
  return true;
}

absl::Status RunPasses(Function& function, Runtime& runtime) {
  std::unique_lock lock(passes_mutex);
  const Passes passes = GetPasses();
  lock.unlock();
  for (const auto& [key, pass] : passes) {
    const absl::Status status = pass(function, runtime);
    if (!status.ok()) {
      return absl::Status(status.code(), absl::StrCat(key.second, ": ", status.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace hlox
