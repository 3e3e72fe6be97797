// The threads that run parallel loops.
//
// A loop is cut into one contiguous share for each thread. A thread takes pieces from the front of
// its own share and then from the back of the others', each with one compare-and-swap. No thread is
// ever handed work, so the caller waits only for pieces that are being run, and finishes the loop
// alone if no worker turns up. Each share counts its own unfinished work, so threads that finish
// together don't queue for one cache line.

#ifndef HLOX_XLA_KERNELS_THREAD_POOL_H_
#define HLOX_XLA_KERNELS_THREAD_POOL_H_

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "xla/kernels/abi.h"

namespace xla {

class ThreadPool {
 public:
  // A loop's tasks, grouped into the units that threads take.
  struct Units {
    TaskFunction function;
    void* closure;
    int64_t tasks;
    int64_t tasks_per_unit;

    int64_t count() const { return (tasks - 1) / tasks_per_unit + 1; }
    void Run(int64_t begin, int64_t end) const {
      function(closure, begin * tasks_per_unit, std::min(end * tasks_per_unit, tasks));
    }
  };

  // Runs all the units that `width` threads would have shared.
  using StandIn = void (*)(const Units& units, int width);

  // `threads` counts the caller, so it starts one fewer. With a stand-in it starts none: that is
  // how benchmarks/replay.py sees work split for more cores than there are.
  explicit ThreadPool(int threads, StandIn stand_in = nullptr);
  ~ThreadPool();

  // The process's pool, of DefaultThreadCount() threads. It is never destroyed, and a forked child
  // gets a new one.
  static ThreadPool& Default();

  // Gives later runs another pool, and returns the one before, or null if none had been needed.
  // Nothing may be running.
  static ThreadPool* ReplaceDefault(ThreadPool* pool);

  // Whether the calling thread is running a task.
  static bool InsideLoop();

  int threads() const { return threads_; }

  // See hlox_parallel_for. Tasks run in the caller's floating-point mode. Any number of threads may
  // call this at once. Workers beyond `most_threads`, or beyond the tasks, are left asleep.
  void ParallelFor(TaskFunction function, void* closure, int64_t count,
                   int64_t most_threads = INT64_MAX);

  // Between these calls more loops are expected, so idle workers spin longer before they sleep.
  void BeginRun() { runs_.fetch_add(1, std::memory_order_relaxed); }
  void EndRun() { runs_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  // Twice a cache line, since processors fetch lines in pairs.
  static constexpr size_t kApart = 128;

  struct alignas(kApart) Share {
    // The units that nobody has taken: the first in the low half, the end in the high.
    std::atomic<uint64_t> range{0};
    std::atomic<uint32_t> unfinished_units{0};
  };

  // A slot for one loop. Slots are reused and never freed, so a late worker can always look.
  struct Loop {
    // The number of shares, or zero while the slot is free.
    alignas(kApart) std::atomic<int> width{0};
    // Only a thread that has taken a piece may read these: that keeps the loop from ending.
    Units units;
    uint32_t float_mode;
    std::unique_ptr<Share[]> shares;
    alignas(kApart) std::atomic<bool> caller_asleep{false};
  };

  struct alignas(kApart) Worker {
    std::atomic<uint32_t> asleep{0};
  };

  void ShareOut(const Units& units, int width);
  Loop* TakeSlot(int width);
  void Wake(int thread);
  void WakeChildren(int thread, int width);
  void Work(Loop& loop, int thread, int width);
  void AwaitWorkers(Loop& loop, int width);
  void WorkerMain(int thread);

  const int threads_;
  const StandIn stand_in_;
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
