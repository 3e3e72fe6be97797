// Interrupts a thread that runs a compiled program, a thousand times a second, to see where it
// is. The signal is SIGURG, which debuggers pass over and which does nothing if it is not handled.

#ifndef HLOX_XLA_PJRT_CPU_TRACING_SAMPLER_H_
#define HLOX_XLA_PJRT_CPU_TRACING_SAMPLER_H_

#include <signal.h>
#include <time.h>

#include <atomic>
#include <cstdint>

#include "profiler/lib/traceme_recorder.h"

namespace xla::cpu {

// Each thread has its own, which only that thread may call.
class Sampler {
 public:
  class Target {
   public:
    // Called in a signal handler. Returns whether the sample was of use.
    virtual bool Sample(uintptr_t program_counter) = 0;

   protected:
    ~Target() = default;
  };

  // Must come before the first Arm. Signals from other sources go on to the earlier handler.
  static void InstallHandler();
  static Sampler& ForThisThread();

  const profiler::ThreadIdentity& thread() const { return thread_; }

  // Returns the target that it replaces, which may be null.
  Target* Aim(Target* target);

  // Starts the timer. Stopping it after each run would take longer than many runs do, so it stops
  // by itself after a few samples of no use.
  void Arm() {
    if (!armed_.load(std::memory_order_relaxed)) StartTimer();
  }

 private:
  Sampler();
  ~Sampler();

  static void Handle(int signal, siginfo_t* info, void* context);
  static pthread_key_t Key();
  void StartTimer();

  const profiler::ThreadIdentity thread_ = profiler::ThreadIdentity::Current();
  timer_t timer_;
  bool has_timer_;
  std::atomic<Target*> target_{nullptr};
  std::atomic<bool> armed_{false};
  std::atomic<int> useless_samples_{0};
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_TRACING_SAMPLER_H_
