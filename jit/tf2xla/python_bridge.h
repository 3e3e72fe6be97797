// The XlaCompiler that calls the Python lowerings, by way of bridge.py.

#ifndef HLOX_JIT_TF2XLA_PYTHON_BRIDGE_H_
#define HLOX_JIT_TF2XLA_PYTHON_BRIDGE_H_

#include "absl/status/status.h"

namespace jit {

// Python must be running, and able to import hlox. Any thread may call it, with or without the GIL.
// Sessions must then run without the GIL. Background compilations are joined when Python exits.
absl::Status InstallPythonCompiler();

}  // namespace jit

#endif  // HLOX_JIT_TF2XLA_PYTHON_BRIDGE_H_
