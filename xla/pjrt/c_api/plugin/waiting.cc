#include "xla/pjrt/c_api/plugin/waiting.h"

#include <cxxabi.h>
#include <unistd.h>

// These are null unless the process has them.
extern "C" {
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] int PyGILState_Check();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] void* PyEval_SaveThread();
[[gnu::weak]] void PyEval_RestoreThread(void* thread);
[[gnu::weak]] int PyOS_InterruptOccurred();
[[gnu::weak]] void PyErr_SetInterrupt();
}

namespace xla::c_api {
namespace {

void* PythonThread() {
  const bool running = Py_IsInitialized != nullptr && Py_IsInitialized();
  return running ? PyGILState_GetThisThreadState() : nullptr;
}

class Signals final : public Interruption {
 public:
  bool Requested() override {
    void* const thread = PythonThread();
    // Only the main thread sees signals, and Python never ends that one in RestoreThread.
    if (thread == nullptr || gettid() != getpid()) return false;
    const bool held = PyGILState_Check();
    if (!held) PyEval_RestoreThread(thread);
    const bool interrupted = PyOS_InterruptOccurred();
    if (interrupted) PyErr_SetInterrupt();
    if (!held) PyEval_SaveThread();
    return interrupted;
  }

  const std::atomic<int32_t>* CancelFlag() override { return nullptr; }
};

}  // namespace

Interruption* PythonSignals() {
  static auto* const signals = new Signals;
  return signals;
}

ScopedGilRelease::ScopedGilRelease() {
  if (PythonThread() != nullptr && PyGILState_Check()) thread_ = PyEval_SaveThread();
}

ScopedGilRelease::~ScopedGilRelease() {
  try {
    if (thread_ != nullptr) PyEval_RestoreThread(thread_);
  } catch (abi::__forced_unwind&) {
    while (true) pause();  // Python is shutting down, and would unwind this thread.
  }
}

}  // namespace xla::c_api
