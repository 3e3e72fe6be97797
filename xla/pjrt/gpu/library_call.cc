#include "xla/pjrt/gpu/library_call.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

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

absl::StatusOr<std::shared_ptr<void>> DeviceResources::SharePlan(const std::string& key,
                                                                 MakePlan make) {
  if (std::shared_ptr<void> plan = plans_[key].lock()) return plan;
  for (auto entry = plans_.begin(); entry != plans_.end();) {
    entry = entry->second.expired() ? plans_.erase(entry) : std::next(entry);
  }
  HLOX_ASSIGN_OR_RETURN(std::shared_ptr<void> plan, make());
  plans_[key] = plan;
  return plan;
}

std::string LibraryCall::PlanKey() const {
  return absl::StrCat(function, " ", absl::StrJoin(settings, ","), " ", opaque);
}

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
