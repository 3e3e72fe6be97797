#include "xla/pjrt/cpu/tracing/sampler.h"

#include <pthread.h>
#include <ucontext.h>

#include <cerrno>

#include "profiler/lib/clock.h"

namespace xla::cpu {
namespace {

constexpr int kSignal = SIGURG;
// A prime, so that it keeps step with nothing. In a virtual machine, a signal takes about 25 us.
constexpr int64_t kPeriodNs = 1'000'003;
constexpr int kMostUselessSamples = 4;

struct sigaction earlier_action;

uintptr_t ProgramCounter(const void* context) {
  [[maybe_unused]] const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return machine.gregs[REG_RIP];
#elif defined(__aarch64__)
  return machine.pc;
#else
  return 0;
#endif
}

void PassOn(int signal, siginfo_t* info, void* context) {
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) return;
  if (earlier_action.sa_flags & SA_SIGINFO)
    return earlier_action.sa_sigaction(signal, info, context);
  earlier_action.sa_handler(signal);
}

}  // namespace

// Not a thread_local, whose lookup in a shared library may allocate memory.
pthread_key_t Sampler::Key() {
  static const pthread_key_t key = [] {
    pthread_key_t key;
    pthread_key_create(&key, [](void* sampler) { delete static_cast<Sampler*>(sampler); });
    // A child inherits no timer, and its thread has a new id.
    pthread_atfork(nullptr, nullptr, [] { pthread_setspecific(Key(), nullptr); });
    return key;
  }();
  return key;
}

void Sampler::InstallHandler() {
  Key();
  struct sigaction action{};
  sigaction(kSignal, nullptr, &action);
  if (action.sa_sigaction == Handle) return;
  earlier_action = action;
  action.sa_sigaction = Handle;
  action.sa_flags = SA_SIGINFO | SA_RESTART | (action.sa_flags & SA_ONSTACK);
  sigaction(kSignal, &action, nullptr);
}

Sampler& Sampler::ForThisThread() {
  if (void* sampler = pthread_getspecific(Key())) return *static_cast<Sampler*>(sampler);
  auto* sampler = new Sampler;
  pthread_setspecific(Key(), sampler);
  return *sampler;
}

Sampler::Sampler() {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = kSignal;
  event.sigev_value.sival_ptr = this;
  event._sigev_un._tid = thread_.id;
  // Without a timer, time is shared out by the compiler's estimates alone.
  has_timer_ = timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kSignal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

Sampler::~Sampler() {
  if (has_timer_) timer_delete(timer_);
}

Sampler::Target* Sampler::Aim(Target* target) {
  Target* const earlier = target_.load(std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  target_.store(target, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return earlier;
}

void Sampler::StartTimer() {
  useless_samples_ = 0;
  armed_ = true;
  // With a fixed delay, the start of a run would never be sampled.
  const int64_t delay = 1 + profiler::Ticks() * 7919 % kPeriodNs;
  const itimerspec times = {{0, kPeriodNs}, {0, delay}};
  if (has_timer_) timer_settime(timer_, 0, &times, nullptr);
}

void Sampler::Handle(int signal, siginfo_t* info, void* context) {
  auto* self = static_cast<Sampler*>(pthread_getspecific(Key()));
  if (self == nullptr || info->si_code != SI_TIMER || info->si_value.sival_ptr != self) {
    return PassOn(signal, info, context);
  }
  Target* const target = self->target_;
  if (target != nullptr && target->Sample(ProgramCounter(context))) {
    self->useless_samples_ = 0;
  } else if (++self->useless_samples_ >= kMostUselessSamples) {
    const int error = errno;
    const itimerspec never{};
    timer_settime(self->timer_, 0, &never, nullptr);
    self->armed_ = false;
    errno = error;
  }
}

}  // namespace xla::cpu
