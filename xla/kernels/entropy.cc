// The seed of the `rng` op.

#include <sys/random.h>

#include "xla/kernels/abi.h"

namespace xla {
namespace {

// Each call starts at a random place among 2^128 counters. So no two calls' ranges meet, whether in
// one run, in two replicas or in a forked child, and there is no state to update.
extern "C" RunStatus hlox_rng_state(RunContext* context, void* const* buffers, const int64_t*,
                                    PredicateFunction) {
  if (getentropy(buffers[0], 16) == 0) return kOk;
  return Fail(context, "the system gave no entropy for random numbers");
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_rng_state", reinterpret_cast<void*>(&hlox_rng_state));

}  // namespace
}  // namespace xla
