#include "xla/pjrt/ffi/registry.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"

namespace xla::ffi {
namespace {

// Another runtime in the process may have given ids too, counting from 1.
constexpr int64_t kFirstOwnId = int64_t{1} << 40;

struct Registry {
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, Handlers> handlers;
  std::map<std::string, int64_t> type_ids;
  std::map<int64_t, Deleter> deleters;
};

Registry& All() {
  static auto* registry = new Registry;
  return *registry;
}

std::pair<std::string, std::string> Key(absl::string_view platform, absl::string_view target) {
  return {absl::AsciiStrToLower(platform), std::string(target)};
}

}  // namespace

void RegisterHandlers(absl::string_view platform, absl::string_view target, Handlers handlers) {
  std::lock_guard lock(All().mutex);
  All().handlers[Key(platform, target)] = handlers;
}

std::optional<Handlers> FindHandlers(absl::string_view platform, absl::string_view target) {
  std::lock_guard lock(All().mutex);
  const auto found = All().handlers.find(Key(platform, target));
  if (found == All().handlers.end()) return std::nullopt;
  return found->second;
}

int64_t RegisterType(absl::string_view name, int64_t id, Deleter deleter) {
  std::lock_guard lock(All().mutex);
  const int64_t unused = kFirstOwnId + All().type_ids.size();
  const int64_t known = All().type_ids.emplace(name, id != 0 ? id : unused).first->second;
  if (id == 0) id = known;
  All().deleters[id] = deleter;
  return id;
}

Deleter FindDeleter(int64_t id) {
  std::lock_guard lock(All().mutex);
  const auto found = All().deleters.find(id);
  return found == All().deleters.end() ? nullptr : found->second;
}

}  // namespace xla::ffi
