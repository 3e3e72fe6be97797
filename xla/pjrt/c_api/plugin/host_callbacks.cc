// The library function behind the custom call `HostCallback`, which asks the host to run one of
// its functions. xla/python/host_callbacks.py registers the handler.

#include "xla/pjrt/cpu/abi.h"
#include "xla/pjrt/cpu/float_mode.h"
#include "xla/pjrt/cpu/run_state.h"

namespace xla::cpu {
namespace {

// Calls `fail` with the context if the callback fails.
using Handler = void (*)(void* const* buffers, const int64_t* settings, RunContext* context,
                         RunStatus (*fail)(RunContext*, const char*));

RunStatus HostCallback(RunContext* context, void* const* buffers, const int64_t* settings,
                       PredicateFunction) {
  const auto handler = reinterpret_cast<Handler>(LookUpSymbol("hlox_host_callback_handler"));
  if (handler == nullptr) return Fail(context, "this process has no host callbacks");
  ScopedFloatMode mode(kKeepSubnormals);
  handler(buffers, settings, context, Fail);
  return context->state->failed() ? kFailed : kOk;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_host_callback", reinterpret_cast<void*>(HostCallback));

}  // namespace
}  // namespace xla::cpu
