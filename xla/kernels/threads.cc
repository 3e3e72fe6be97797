#include "xla/kernels/threads.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <utility>

namespace xla {
namespace {

// A kernel takes up to 1 MB, and may be called from a function that takes as much.
constexpr uintptr_t kCompiledCodeStackBytes = uintptr_t{3} << 20;

int AffinityCount() {
  cpu_set_t sets[8];
  if (sched_getaffinity(0, sizeof(sets), sets) != 0) return sysconf(_SC_NPROCESSORS_ONLN);
  return CPU_COUNT_S(sizeof(sets), sets);
}

std::optional<int> QuotaIn(const std::string& folder) {
  int64_t quota = 0, period = 0;
  if (std::ifstream version2(folder + "/cpu.max"); version2) {
    version2 >> quota >> period;  // "max" reads as zero.
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota + period - 1) / period, kMaxThreads);
}

// Where this thread's stack begins and ends. It is empty if that is unknown.
std::pair<uintptr_t, uintptr_t> StackBounds() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(lowest), reinterpret_cast<uintptr_t>(lowest) + size};
}

void* ThreadMain(void* argument) {
  std::unique_ptr<std::function<void()>> body(static_cast<std::function<void()>*>(argument));
  (*body)();
  return nullptr;
}

}  // namespace

std::optional<int> CgroupCpuLimit(const std::string& membership, const std::string& mount) {
  std::optional<int> limit;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {  // Each is "id:controllers:path".
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string root = mount + "/" + controllers;
    std::string path = line.substr(second + 1);
    while (true) {
      if (auto quota = QuotaIn(root + path)) limit = std::min(limit.value_or(*quota), *quota);
      const size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return limit;
}

int DefaultThreadCount() {
  if (const char* text = std::getenv("HLOX_THREADS")) {
    char* end = nullptr;
    const int64_t count = std::strtoll(text, &end, 10);
    if (*end == '\0' && count > 0) return std::min<int64_t>(count, kMaxThreads);
  }
  const int limit = CgroupCpuLimit("/proc/self/cgroup", "/sys/fs/cgroup").value_or(kMaxThreads);
  return std::clamp(AffinityCount(), 1, limit);
}

std::optional<pthread_t> StartThread(const char* name, std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  // The new thread inherits this mask. Faults and profiling ticks must still reach it.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF})
    sigdelset(&blocked, signal);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  auto* argument = new std::function<void()>(std::move(body));
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, ThreadMain, argument);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) {
    delete argument;
    return std::nullopt;
  }
  pthread_setname_np(thread, name);
  return thread;
}

void LeaveCpu(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

bool OnMainThread() {
  static thread_local std::optional<bool> is_main;
  // The thread that forks is the child's main one.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { is_main = true; });
  if (!is_main) is_main = gettid() == getpid();
  return *is_main;
}

bool HasStackForCompiledCode() {
  thread_local const auto bounds = StackBounds();
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // A coroutine's stack is elsewhere, and of an unknown size.
  return here >= bounds.first + kCompiledCodeStackBytes && here < bounds.second;
}

void FutexWait(std::atomic<uint32_t>& word, uint32_t expected,
               std::optional<std::chrono::nanoseconds> timeout) {
  const int64_t nanoseconds = timeout ? timeout->count() : 0;
  const timespec limit = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, timeout ? &limit : nullptr, nullptr, 0);
}

void FutexWakeAll(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace xla
