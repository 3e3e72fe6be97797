#include "xla/pjrt/ffi/tasks.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "xla/kernels/threads.h"

namespace xla::ffi {
namespace {

struct Pool {
  void Work() {
    std::unique_lock lock(mutex);
    while (true) {
      ++idle;
      arrived.wait(lock, [&] { return !tasks.empty(); });
      --idle;
      const auto [task, data] = tasks.front();
      tasks.pop_front();
      lock.unlock();
      task(data);
      lock.lock();
    }
  }

  const int limit = DefaultThreadCount();
  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<std::pair<void (*)(void*), void*>> tasks;
  int started = 0;
  size_t idle = 0;
};

// It is never destroyed, and a forked child gets a new one.
Pool*& ThePool() {
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { ThePool() = new Pool; });
    return new Pool;
  }();
  return pool;
}

}  // namespace

int TaskThreadCount() { return ThePool()->limit; }

void ScheduleTask(void (*task)(void*), void* data) {
  Pool* const pool = ThePool();
  std::unique_lock lock(pool->mutex);
  if (pool->tasks.size() >= pool->idle && pool->started < pool->limit) {
    if (const auto thread = StartThread("hlox-ffi", [pool] { pool->Work(); })) {
      pthread_detach(*thread);
      ++pool->started;
    }
  }
  if (pool->started == 0) {  // The system refused.
    lock.unlock();
    return task(data);
  }
  pool->tasks.emplace_back(task, data);
  pool->arrived.notify_one();
}

}  // namespace xla::ffi
