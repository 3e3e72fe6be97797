#ifndef HLOX_XLA_PYTHON_INTERRUPTION_H_
#define HLOX_XLA_PYTHON_INTERRUPTION_H_

#include "xla/pjrt/executable_run_options.h"

namespace xla::python {

// Stops a wait when a Python signal handler raises, and leaves that exception pending. It is to be
// called without the GIL.
Interruption* Signals();

// Stops a wait at Ctrl-C, but runs no handler: the signal stays pending. It is for the plugin,
// whose host cannot pass an exception on.
Interruption* PendingSignals();

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_INTERRUPTION_H_
