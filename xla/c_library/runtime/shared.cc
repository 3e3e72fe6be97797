#include "xla/c_library/runtime/shared.h"

#include <pthread.h>

#include <mutex>

#include "xla/kernels/threads.h"

namespace xla::c_library {
namespace {

std::mutex mutex;
int forks = 0;  // Between the first process and this one.

std::unique_lock<std::mutex> Lock() {
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { ++forks, mutex.unlock(); });
  return std::unique_lock(mutex);
}

}  // namespace

std::shared_ptr<std::vector<KeptForms>> SharedForms(int constants) {
  const auto lock = Lock();
  static std::weak_ptr<std::vector<KeptForms>> known;
  auto forms = known.lock();
  if (forms == nullptr) known = forms = std::make_shared<std::vector<KeptForms>>(constants);
  return forms;
}

std::shared_ptr<Workers> Workers::Get(int threads) {
  const auto lock = Lock();
  if (threads > 0) return std::make_shared<Workers>(threads);
  static std::weak_ptr<Workers> known;
  auto workers = known.lock();
  if (workers == nullptr || !workers->AreInThisProcess()) {
    known = workers = std::make_shared<Workers>(DefaultThreadCount());
  }
  return workers;
}

Workers::Workers(int threads) : forks_(forks), pool_(new ThreadPool(threads)) {}

// A child would wait for ever for its parent's threads.
Workers::~Workers() {
  if (AreInThisProcess()) delete pool_;
}

bool Workers::AreInThisProcess() const { return forks_ == forks; }

}  // namespace xla::c_library
