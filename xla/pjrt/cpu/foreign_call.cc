#include "xla/pjrt/cpu/foreign_call.h"

#include <utility>

namespace xla::cpu {
namespace {

thread_local const std::atomic<int32_t>* innermost = nullptr;
std::atomic<int> in_progress{0};

}  // namespace

ScopedForeignCall::ScopedForeignCall(const std::atomic<int32_t>* cancelled)
    : outer_(std::exchange(innermost, cancelled)) {
  ++in_progress;
}

ScopedForeignCall::~ScopedForeignCall() {
  --in_progress;
  innermost = outer_;
}

const std::atomic<int32_t>* ScopedForeignCall::OnThisThread() { return innermost; }

bool ScopedForeignCall::OnAnyThread() { return in_progress.load(std::memory_order_relaxed) > 0; }

}  // namespace xla::cpu
