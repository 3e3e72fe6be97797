#include "xla/pjrt/gpu/library_call.h"

#include <mutex>

namespace xla::gpu {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, LibraryFunction> functions;
};

Registry& Functions() {
  static auto* registry = new Registry;
  return *registry;
}

}  // namespace

bool RegisterLibraryFunction(const std::string& name, LibraryFunction function) {
  std::lock_guard lock(Functions().mutex);
  Functions().functions[name] = function;
  return true;
}

absl::StatusOr<LibraryFunction> FindLibraryFunction(const std::string& name) {
  std::lock_guard lock(Functions().mutex);
  const auto found = Functions().functions.find(name);
  if (found != Functions().functions.end()) return found->second;
  return absl::UnimplementedError("The GPU runtime has no library function " + name);
}

}  // namespace xla::gpu
