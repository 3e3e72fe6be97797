#include "xla/pjrt/c_api/plugin/waiting.h"

#include <cxxabi.h>
#include <unistd.h>

#include "xla/kernels/run_state.h"

// These are null unless the process has them.
extern "C" {
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] int PyGILState_Check();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] void* PyEval_SaveThread();
[[gnu::weak]] void PyEval_RestoreThread(void* thread);
}

namespace xla::c_api {
namespace {

void* PythonThread() {
  const bool running = Py_IsInitialized != nullptr && Py_IsInitialized();
  return running ? PyGILState_GetThisThreadState() : nullptr;
}

}  // namespace

Interruption* PythonSignals() {
  // xla/python/_runtime.cc registers it. Without that module there is no compiler either.
  static std::atomic<void*> signals{nullptr};
  if (signals == nullptr) signals = LookUpSymbol("hlox_plugin_interruption");
  return static_cast<Interruption*>(signals.load());
}

bool HoldsGil() { return PythonThread() != nullptr && PyGILState_Check(); }

ScopedGilRelease::ScopedGilRelease() {
  if (HoldsGil()) thread_ = PyEval_SaveThread();
}

ScopedGilRelease::~ScopedGilRelease() {
  try {
    if (thread_ != nullptr) PyEval_RestoreThread(thread_);
  } catch (abi::__forced_unwind&) {
    while (true) pause();  // Python is shutting down, and would unwind this thread.
  }
}

}  // namespace xla::c_api
