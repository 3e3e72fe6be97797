// Marks the time that a run spends in code that is not hlox's, such as a Python callback.

#ifndef HLOX_XLA_PJRT_CPU_FOREIGN_CALL_H_
#define HLOX_XLA_PJRT_CPU_FOREIGN_CALL_H_

#include <atomic>
#include <cstdint>

#include "xla/kernels/float_mode.h"

namespace xla::cpu {

// Such code expects subnormals to be kept. It may also start runs and wait for them, which then
// can't take their turn behind the run that is waiting for it.
class ScopedForeignCall {
 public:
  ScopedForeignCall(const std::atomic<int32_t>* cancelled, bool may_block);
  ~ScopedForeignCall();

  // The cancel flag of the run whose foreign call this thread is in, or null if it is in none.
  static const std::atomic<int32_t>* OnThisThread();
  // Whether any thread is in one that may block, and so may be waiting for this one.
  static bool MayBeBlocked();

 private:
  const ScopedFloatMode mode_{kKeepSubnormals};
  const std::atomic<int32_t>* const outer_;
  const bool may_block_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_FOREIGN_CALL_H_
