#include "xla/kernels/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>

#include "xla/kernels/float_mode.h"
#include "xla/kernels/threads.h"

namespace xla {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// Waking a sleeping thread takes tens of microseconds, so a thread spins first.
constexpr microseconds kIdleSpin{200};
constexpr microseconds kSpinDuringRun{2000};
// After this long a spinning thread offers its core, in case the one it waits for needs it.
constexpr microseconds kYieldAfter{20};
// With more threads than cores, moving between them doesn't help, and must cost little.
constexpr microseconds kMovePeriod{2000};

// Tasks are grouped into at most this many units a share, so that pieces never get tiny.
constexpr int64_t kUnitsPerShare = 32;
// Threads wake each other along a tree, so that the caller makes few system calls.
constexpr int kWakeFanOut = 4;

thread_local bool inside_loop = false;

std::atomic<ThreadPool*> default_pool{nullptr};

struct Piece {
  uint32_t begin = 0, end = 0;
  bool empty() const { return begin == end; }
};

uint64_t Pack(uint64_t begin, uint64_t end) { return begin | end << 32; }

// Pieces shrink as the share does, so that threads finish together.
Piece Take(std::atomic<uint64_t>& range, bool own) {
  uint64_t seen = range.load(std::memory_order_relaxed);
  while (true) {
    const uint32_t begin = seen, end = seen >> 32;
    if (begin == end) return {};
    const uint32_t size = (end - begin + 2) / 3;
    const uint64_t rest = own ? Pack(begin + size, end) : Pack(begin, end - size);
    if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) {
      return own ? Piece{begin, begin + size} : Piece{end - size, end};
    }
  }
}

// Spins until `done()`, or until more than `limit()` has passed since `start`. Returns `done()`.
template <typename Done, typename Limit>
bool Spin(Clock::time_point start, Done done, Limit limit) {
  while (true) {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
      Pause();
    }
    const auto elapsed = Clock::now() - start;
    if (elapsed > limit(elapsed)) return done();
    if (elapsed > kYieldAfter) sched_yield();
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads, StandIn stand_in)
    : threads_(threads), stand_in_(stand_in), workers_(new Worker[threads]) {
  if (stand_in != nullptr) return;
  for (Loop& loop : loops_) loop.shares.reset(new Share[threads]);
  for (int thread = 1; thread < threads; ++thread) {
    // If the system refuses a thread, the others take its share.
    auto handle = StartThread("hlox-worker", [this, thread] { WorkerMain(thread); });
    if (handle) handles_.push_back(*handle);
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++loops_started_;
  for (int thread = 1; thread < threads_; ++thread) Wake(thread);
  for (pthread_t handle : handles_) pthread_join(handle, nullptr);
}

ThreadPool& ThreadPool::Default() {
  ThreadPool* pool = default_pool.load(std::memory_order_acquire);
  if (pool != nullptr) return *pool;
  static const int registered = pthread_atfork(nullptr, nullptr, [] { default_pool = nullptr; });
  (void)registered;
  auto fresh = std::make_unique<ThreadPool>(DefaultThreadCount());
  return default_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

ThreadPool* ThreadPool::ReplaceDefault(ThreadPool* pool) { return default_pool.exchange(pool); }

bool ThreadPool::InsideLoop() { return inside_loop; }

void ThreadPool::ParallelFor(TaskFunction function, void* closure, int64_t count,
                             int64_t most_threads) {
  if (count <= 0) return;
  if (inside_loop) return function(closure, 0, count);
  inside_loop = true;
  if (const int width = std::min<int64_t>({threads_, count, most_threads}); width <= 1) {
    function(closure, 0, count);
  } else {
    ShareOut({function, closure, count, (count - 1) / (width * kUnitsPerShare) + 1}, width);
  }
  inside_loop = false;
}

void ThreadPool::ShareOut(const Units& units, int width) {
  if (stand_in_ != nullptr) return stand_in_(units, width);
  const int64_t count = units.count();
  Loop* loop = TakeSlot(width);
  if (loop == nullptr) return units.Run(0, count);
  loop->units = units;
  loop->float_mode = FloatMode();
  for (int share = 0; share < width; ++share) {
    const int64_t begin = count * share / width;
    const int64_t end = count * (share + 1) / width;
    loop->shares[share].unfinished_units.store(end - begin, std::memory_order_relaxed);
    loop->shares[share].range.store(Pack(begin, end), std::memory_order_release);
  }
  caller_cpu_.store(sched_getcpu(), std::memory_order_relaxed);
  ++loops_started_;
  Work(*loop, 0, width);
  AwaitWorkers(*loop, width);
  loop->width.store(0, std::memory_order_release);
}

// With every slot taken, there are enough loops to keep the cores busy without this one's sharing.
ThreadPool::Loop* ThreadPool::TakeSlot(int width) {
  for (Loop& loop : loops_) {
    int free = 0;
    if (loop.width.compare_exchange_strong(free, width, std::memory_order_acquire)) return &loop;
  }
  return nullptr;
}

void ThreadPool::Wake(int thread) {
  std::atomic<uint32_t>& asleep = workers_[thread].asleep;
  if (asleep.load() != 0 && asleep.exchange(0) != 0) FutexWakeAll(asleep);
}

void ThreadPool::WakeChildren(int thread, int width) {
  const int first = thread * kWakeFanOut + 1;
  for (int child = first; child < std::min(first + kWakeFanOut, width); ++child) Wake(child);
}

void ThreadPool::Work(Loop& loop, int thread, int width) {
  WakeChildren(thread, width);
  for (int step = 0; step < width; ++step) {
    Share& share = loop.shares[thread + step < width ? thread + step : thread + step - width];
    uint32_t finished = 0;
    while (true) {
      const Piece piece = Take(share.range, step == 0);
      if (piece.empty()) break;
      if (finished == 0 && FloatMode() != loop.float_mode) SetFloatMode(loop.float_mode);
      loop.units.Run(piece.begin, piece.end);
      finished += piece.end - piece.begin;
    }
    if (finished != 0 && share.unfinished_units.fetch_sub(finished) == finished &&
        loop.caller_asleep.load()) {
      FutexWakeAll(share.unfinished_units);
    }
  }
}

void ThreadPool::AwaitWorkers(Loop& loop, int width) {
  int share = 0;
  const auto done = [&] {
    while (share < width && loop.shares[share].unfinished_units.load() == 0) ++share;
    return share == width;
  };
  if (done() || Spin(Clock::now(), done, [](auto) { return kSpinDuringRun; })) return;
  loop.caller_asleep = true;
  while (!done()) {
    std::atomic<uint32_t>& unfinished = loop.shares[share].unfinished_units;
    if (const uint32_t left = unfinished.load()) FutexWait(unfinished, left);
  }
  loop.caller_asleep = false;
}

void ThreadPool::WorkerMain(int thread) {
  inside_loop = true;
  std::atomic<uint32_t>& asleep = workers_[thread].asleep;
  const auto limit = [&](auto elapsed) {
    const bool running = elapsed > kIdleSpin && runs_.load(std::memory_order_relaxed) > 0;
    return running ? kSpinDuringRun : kIdleSpin;
  };
  Clock::time_point last_needed = Clock::now(), last_move;
  while (true) {
    const uint32_t seen = loops_started_.load();
    if (stopping_) return;
    // The system may wake a worker on its caller's core, and take many milliseconds to part them.
    if (const int cpu = sched_getcpu(); cpu == caller_cpu_.load(std::memory_order_relaxed)) {
      if (Clock::now() - last_move > kMovePeriod) {
        LeaveCpu(cpu);
        last_move = Clock::now();
      }
    }
    bool needed = false;
    for (Loop& loop : loops_) {
      const int width = loop.width.load(std::memory_order_relaxed);
      if (thread >= width) continue;
      Work(loop, thread, width);
      needed = true;
    }
    if (needed) last_needed = Clock::now();
    const auto news = [&] { return loops_started_.load() != seen; };
    // Loops too narrow for this thread must not keep it awake.
    const auto idle = Clock::now() - last_needed;
    if (idle <= limit(idle) && Spin(last_needed, news, limit)) continue;
    asleep = 1;
    if (news()) asleep = 0;
    if (asleep == 0) continue;
    while (asleep != 0) FutexWait(asleep, 1);
    last_needed = Clock::now();
  }
}

}  // namespace xla
