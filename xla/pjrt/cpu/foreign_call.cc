#include "xla/pjrt/cpu/foreign_call.h"

#include <utility>

namespace xla::cpu {
namespace {

thread_local const std::atomic<int32_t>* innermost = nullptr;
std::atomic<int> blocking_calls{0};

}  // namespace

ScopedForeignCall::ScopedForeignCall(const std::atomic<int32_t>* cancelled, bool may_block)
    : outer_(std::exchange(innermost, cancelled)), may_block_(may_block) {
  if (may_block_) ++blocking_calls;
}

ScopedForeignCall::~ScopedForeignCall() {
  if (may_block_) --blocking_calls;
  innermost = outer_;
}

const std::atomic<int32_t>* ScopedForeignCall::OnThisThread() { return innermost; }

bool ScopedForeignCall::MayBeBlocked() { return blocking_calls > 0; }

}  // namespace xla::cpu
