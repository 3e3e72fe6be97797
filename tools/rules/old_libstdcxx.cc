// GCC 12 gave std::condition_variable::wait a new symbol version, GLIBCXX_3.4.30, which the systems
// of manylinux_2_34 lack. Shared objects are linked with --wrap, so that they call this instead.

#include <pthread.h>

#include <condition_variable>
#include <mutex>

extern "C" [[gnu::visibility("hidden")]] void
__wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(
    std::condition_variable* variable, std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(variable->native_handle(), lock.mutex()->native_handle());
}
