// Frees OpenBLAS's locks in a forked child, where the thread that held one no longer exists.
// They guard only flags that say which buffers are taken, so what they guard is always usable.
// OpenBLAS doesn't export them, so they are noted as it takes them: see blas_exports.cc for how
// its calls come here, and nobody else's do.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

#include "xla/kernels/threads.h"

namespace xla::lapack {
namespace {

constexpr int kTriesBeforeSleeping = 100;  // A few microseconds.

// Without threads of its own, OpenBLAS uses two.
std::atomic<pthread_mutex_t*> locks[8];

void Note(pthread_mutex_t* lock) {
  for (std::atomic<pthread_mutex_t*>& slot : locks) {
    pthread_mutex_t* noted = slot.load(std::memory_order_acquire);
    if (noted == nullptr && slot.compare_exchange_strong(noted, lock)) return;
    if (noted == lock) return;
  }
}

void FreeLocks() {
  for (pthread_mutex_t* lock : locks) {
    if (lock != nullptr) pthread_mutex_init(lock, nullptr);
  }
}

[[maybe_unused]] const int kRegistered = pthread_atfork(nullptr, nullptr, FreeLocks);

}  // namespace
}  // namespace xla::lapack

extern "C" [[gnu::visibility("default")]] int pthread_mutex_lock(pthread_mutex_t* lock) noexcept {
  // OpenBLAS calls this as it loads, before this library's own variables are initialised.
  static const auto original =
      reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  xla::lapack::Note(lock);
  // Every tile takes one for an instant, and a sleep would cost more than the tile.
  for (int tries = 0; tries < xla::lapack::kTriesBeforeSleeping; ++tries) {
    if (pthread_mutex_trylock(lock) == 0) return 0;
    xla::Pause();
  }
  return original(lock);
}
