// Makes a wait inside the plugin safe for a caller that is Python. The plugin doesn't link to
// Python, and this does nothing in a process that has none.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_WAITING_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_WAITING_H_

#include "xla/pjrt/executable_run_options.h"

namespace xla::c_api {

// Stops a wait at Ctrl-C, and leaves the signal pending for Python to raise.
Interruption* PythonSignals();

bool HoldsGil();

// The C API calls transfers asynchronous, so a caller may hold the GIL during one. A program that
// is being waited for may need it for a callback.
class ScopedGilRelease {
 public:
  ScopedGilRelease();
  ~ScopedGilRelease();

 private:
  void* thread_ = nullptr;
};

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_WAITING_H_
