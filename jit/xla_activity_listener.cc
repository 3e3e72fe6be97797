#include "jit/xla_activity_listener.h"

#include <mutex>

namespace jit {
namespace {

using Listeners = std::vector<std::shared_ptr<XlaActivityListener>>;

std::mutex mutex;

Listeners& Registered() {
  static auto* const listeners = new Listeners;
  return *listeners;
}

}  // namespace

void RegisterXlaActivityListener(std::shared_ptr<XlaActivityListener> listener) {
  std::lock_guard lock(mutex);
  Registered().push_back(std::move(listener));
}

void UnregisterXlaActivityListener(const XlaActivityListener* listener) {
  Listeners before;  // Destroyed outside the lock.
  std::lock_guard lock(mutex);
  before.swap(Registered());
  for (const auto& other : before) {
    if (other.get() != listener) Registered().push_back(other);
  }
}

Listeners XlaActivityListeners() {
  std::lock_guard lock(mutex);
  return Registered();
}

}  // namespace jit
