#include "xla/service/compiler.h"

#include <map>
#include <mutex>

namespace xla {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Compiler>> compilers;
};

Registry& Compilers() {
  static auto* registry = new Registry;
  return *registry;
}

}  // namespace

void Compiler::Register(const std::string& platform, std::shared_ptr<Compiler> compiler) {
  std::lock_guard lock(Compilers().mutex);
  compiler.swap(Compilers().compilers[platform]);  // The old one is destroyed outside the lock.
}

absl::StatusOr<std::shared_ptr<Compiler>> Compiler::GetForPlatform(const std::string& platform) {
  std::lock_guard lock(Compilers().mutex);
  const auto found = Compilers().compilers.find(platform);
  if (found == Compilers().compilers.end()) {
    return absl::NotFoundError("No compiler is registered for the platform " + platform);
  }
  return found->second;
}

}  // namespace xla
