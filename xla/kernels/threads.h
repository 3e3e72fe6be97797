// What the runtime needs from the operating system's threads.

#ifndef HLOX_XLA_KERNELS_THREADS_H_
#define HLOX_XLA_KERNELS_THREADS_H_

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace xla {

inline constexpr int kMaxThreads = 1024;
inline constexpr size_t kThreadStackBytes = size_t{16} << 20;

// `HLOX_THREADS`, or else the number of CPUs that affinity and the cgroup quota allow.
int DefaultThreadCount();

// The tightest CPU quota, rounded up, on the way from a process's cgroup to the root.
// `membership` is the path of its /proc/PID/cgroup, and `mount` is where cgroups are mounted.
std::optional<int> CgroupCpuLimit(const std::string& membership, const std::string& mount);

// Starts a thread that has enough stack for compiled code and leaves signals to other threads.
// Gives nothing if the system refuses.
std::optional<pthread_t> StartThread(const char* name, std::function<void()> body);

// Moves the calling thread to any other CPU that it may use, and leaves its affinity as it was.
void LeaveCpu(int cpu);

// Whether this is the thread that started the process, which is the one that handles Ctrl-C.
bool OnMainThread();

// Whether the calling thread has enough stack left for compiled code.
bool HasStackForCompiledCode();

// Sleeps while `word` holds `expected`. It may return early.
void FutexWait(std::atomic<uint32_t>& word, uint32_t expected,
               std::optional<std::chrono::nanoseconds> timeout = std::nullopt);
void FutexWakeAll(std::atomic<uint32_t>& word);

// One step of a spin loop.
inline void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_THREADS_H_
