// The threads that run parallel loops.
//
// A loop is cut into one contiguous share for each thread. A thread takes pieces from the front of
// its own share and then from the back of the others', each with one compare-and-swap. No thread is
// ever handed work, so the caller waits only for pieces that are being run, and finishes the loop
// alone if no worker turns up.

#ifndef HLOX_XLA_KERNELS_THREAD_POOL_H_
#define HLOX_XLA_KERNELS_THREAD_POOL_H_

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "xla/kernels/abi.h"

namespace xla {

class ThreadPool {
 public:
  // `threads` counts the caller, so it starts one fewer.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  // The process's pool, of DefaultThreadCount() threads. It is never destroyed, and a forked child
  // gets a new one.
  static ThreadPool& Default();

  // Whether the calling thread is running a task.
  static bool InsideLoop();

  int threads() const { return threads_; }

  // See hlox_parallel_for. Tasks run in the caller's floating-point mode. Any number of threads may
  // call this at once.
  void ParallelFor(TaskFunction function, void* closure, int64_t count);

  // Between these calls more loops are expected, so idle workers spin longer before they sleep.
  void BeginRun() { runs_.fetch_add(1, std::memory_order_relaxed); }
  void EndRun() { runs_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  // Twice a cache line, since processors fetch lines in pairs.
  static constexpr size_t kApart = 128;

  // The units of a share that nobody has taken: the first in the low half, the end in the high.
  struct alignas(kApart) Share {
    std::atomic<uint64_t> range{0};
  };

  // A slot for one loop. Slots are reused and never freed, so a late worker can always look.
  struct Loop {
    // The number of shares, or zero while the slot is free.
    alignas(kApart) std::atomic<int> width{0};
    // Only a thread that has taken a piece may read these: that keeps the loop from ending.
    TaskFunction function;
    void* closure;
    int64_t count;
    int64_t tasks_per_unit;
    uint32_t float_mode;
    std::unique_ptr<Share[]> shares;
    alignas(kApart) std::atomic<uint32_t> unfinished_units{0};
    std::atomic<bool> caller_asleep{false};
  };

  struct alignas(kApart) Worker {
    std::atomic<uint32_t> asleep{0};
  };

  Loop* TakeSlot(int width);
  void Wake(int thread);
  void WakeChildren(int thread, int width);
  void Work(Loop& loop, int thread, int width);
  void AwaitWorkers(Loop& loop);
  void WorkerMain(int thread);

  const int threads_;
  std::unique_ptr<Worker[]> workers_;  // By thread number. The caller is thread 0.
  std::vector<pthread_t> handles_;
  std::array<Loop, 8> loops_;
  alignas(kApart) std::atomic<uint32_t> loops_started_{0};  // What idle workers watch.
  std::atomic<int> caller_cpu_{-1};                         // Of the latest loop.
  std::atomic<bool> stopping_{false};
  alignas(kApart) std::atomic<int> runs_{0};
};

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_THREAD_POOL_H_
