#include "xla/pjrt/gpu/event.h"

#include <algorithm>
#include <thread>

#include "xla/pjrt/gpu/driver.h"

namespace xla::gpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSpinTime{3};
constexpr std::chrono::nanoseconds kLongestSleep = std::chrono::milliseconds(1);

}  // namespace

std::chrono::nanoseconds Backoff::NextSleep() const {
  const std::chrono::nanoseconds waited = Clock::now() - start_;
  return waited < kSpinTime ? std::chrono::nanoseconds(0) : std::min(waited / 50, kLongestSleep);
}

void Backoff::Pause() const {
  const std::chrono::nanoseconds sleep = NextSleep();
  sleep.count() == 0 ? std::this_thread::yield() : std::this_thread::sleep_for(sleep);
}

Event::~Event() {
  std::lock_guard lock(pool_.mutex_);
  pool_.spare_.push_back(handle_);
}

bool Event::IsDone() {
  if (result_ != kErrorNotReady) return true;
  ScopedContext context(pool_.context_);
  const CUresult result = Driver().EventQuery(handle_);
  if (result == kErrorNotReady) return false;
  result_ = result;
  return true;
}

absl::Status Event::Outcome() const { return ToStatus(result_, "Work on the GPU"); }

absl::Status Event::Await(Interruption* interruption) {
  Clock::time_point next_poll = Clock::now() + Interruption::kPollPeriod;
  for (Backoff backoff; !IsDone(); backoff.Pause()) {
    if (interruption == nullptr || Clock::now() < next_poll) continue;
    if (interruption->Requested()) return absl::CancelledError("The wait was interrupted");
    next_poll = Clock::now() + Interruption::kPollPeriod;
  }
  return Outcome();
}

absl::Status Event::Await(const std::atomic<int32_t>& cancelled) {
  for (Backoff backoff; !IsDone(); backoff.Pause()) {
    if (cancelled != 0) return absl::CancelledError("The wait was cancelled");
  }
  return Outcome();
}

absl::Status Event::Precede(CUstream other) {
  if (other == stream_ || result_ == kSuccess) return absl::OkStatus();
  return HLOX_CUDA(StreamWaitEvent, other, handle_, 0);
}

absl::StatusOr<std::shared_ptr<Event>> EventPool::Record(CUstream stream) {
  ScopedContext context(context_);
  CUevent handle = nullptr;
  if (std::lock_guard lock(mutex_); !spare_.empty()) {
    handle = spare_.back();
    spare_.pop_back();
  }
  if (handle == nullptr) HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventCreate, &handle, kEventDisableTiming));
  auto event = std::make_shared<Event>(*this, handle, stream);
  HLOX_RETURN_IF_ERROR(HLOX_CUDA(EventRecord, handle, stream));
  return event;
}

absl::Status EventPool::Order(CUstream earlier, CUstream later) {
  ScopedContext context(context_);
  HLOX_ASSIGN_OR_RETURN(const auto event, Record(earlier));
  return event->Precede(later);
}

}  // namespace xla::gpu
