#include "jit/kernels/background_compiler.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace jit {
namespace {

constexpr size_t kMaxWaitingJobs = 10;

struct Worker {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  bool busy = false;
  bool stopped = false;
  int pauses = 0;
  std::thread thread;

  void Main() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return stopped || (!jobs.empty() && pauses == 0); });
      if (stopped) return;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      busy = true;
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
      busy = false;
      changed.notify_all();
    }
  }
};

// A forked child has no thread, so it starts afresh.
Worker* worker = new Worker;
[[maybe_unused]] const int kForkHandled =
    pthread_atfork(nullptr, nullptr, [] { worker = new Worker; });

}  // namespace

bool CompileInBackground(std::function<void()> job) {
  std::lock_guard lock(worker->mutex);
  if (worker->stopped || worker->jobs.size() >= kMaxWaitingJobs) return false;
  if (!worker->thread.joinable()) worker->thread = std::thread(&Worker::Main, worker);
  worker->jobs.push_back(std::move(job));
  worker->changed.notify_all();
  return true;
}

void AwaitBackgroundCompilations() {
  std::unique_lock lock(worker->mutex);
  worker->changed.wait(lock, [] { return worker->jobs.empty() && !worker->busy; });
}

void PauseBackgroundCompilations() {
  std::unique_lock lock(worker->mutex);
  ++worker->pauses;
  if (std::this_thread::get_id() == worker->thread.get_id()) return;  // A listener may fork.
  worker->changed.wait(lock, [] { return !worker->busy; });
}

void ResumeBackgroundCompilations() {
  std::lock_guard lock(worker->mutex);
  --worker->pauses;
  worker->changed.notify_all();
}

void StopBackgroundCompilations() {
  std::deque<std::function<void()>> dropped;
  std::unique_lock lock(worker->mutex);
  worker->stopped = true;
  dropped.swap(worker->jobs);
  std::thread thread = std::move(worker->thread);
  worker->changed.notify_all();
  lock.unlock();
  if (thread.joinable()) thread.join();
}

}  // namespace jit
