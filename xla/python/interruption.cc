#include "xla/python/interruption.h"

#include <Python.h>
#include <signal.h>

#include <initializer_list>

#include "xla/kernels/threads.h"
#include "xla/pjrt/common/work_queue.h"
#include "xla/python/gil.h"

namespace xla::python {
namespace {

// Python runs its handlers on the main thread, so it can't while that thread is in compiled code or
// in a host's own wait. For those cases, a handler of ours goes in front of Python's.
std::atomic<int32_t> sigint_arrived{0};
std::atomic<void (*)(int)> python_handler{nullptr};
// A program that handles SIGINT itself may want the run to finish.
std::atomic<bool> sigint_raises{false};

void OnSigint(int number) {
  sigint_arrived = 1;
  // First, since this may be another thread, and Python may go on as soon as it knows.
  if (sigint_raises) WorkQueue::NoteInterruption();
  python_handler.load()(number);
}

bool SigintRaisesKeyboardInterrupt() {
  GilHeld gil;
  if (PyErr_Occurred()) return false;
  PyObject* module = PyImport_ImportModule("_signal");
  PyObject* current = module ? PyObject_CallMethod(module, "getsignal", "i", SIGINT) : nullptr;
  PyObject* usual = current ? PyObject_GetAttrString(module, "default_int_handler") : nullptr;
  const bool raises = usual != nullptr && current == usual;
  for (PyObject* object : {module, current, usual}) Py_XDECREF(object);
  PyErr_Clear();
  return raises;
}

// Returns whether our handler is in place.
bool InstallHandler() {
  struct sigaction action;
  if (!OnMainThread() || sigaction(SIGINT, nullptr, &action) != 0) return false;
  // Python puts its own handler back whenever the program sets one.
  if (action.sa_handler == OnSigint) return true;
  if (action.sa_flags & SA_SIGINFO || action.sa_handler == SIG_DFL ||
      action.sa_handler == SIG_IGN) {
    return false;
  }
  // Any other handler may be one that calls ours.
  if (python_handler != nullptr && python_handler != action.sa_handler) return false;
  sigint_raises = SigintRaisesKeyboardInterrupt();
  python_handler = action.sa_handler;
  action.sa_handler = OnSigint;
  return sigaction(SIGINT, &action, nullptr) == 0;
}

class PythonSignals : public Interruption {
 public:
  bool Requested() override {
    if (!OnMainThread()) return false;
    GilHeld gil;
    return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  }

  void Watch() final {
    if (InstallHandler()) WorkQueue::StartWatchdog();
  }

  const std::atomic<int32_t>* CancelFlag() final {
    if (!InstallHandler()) return nullptr;
    sigint_arrived = 0;
    return sigint_raises ? &sigint_arrived : nullptr;
  }
};

class PendingKeyboardInterrupt final : public PythonSignals {
 public:
  bool Requested() override {
    if (!OnMainThread() || !Py_IsInitialized()) return false;
    GilHeld gil;
    if (!PyOS_InterruptOccurred()) return false;
    const bool raises = SigintRaisesKeyboardInterrupt();
    PyErr_SetInterrupt();  // Asking has cleared it.
    return raises;
  }
};

}  // namespace

Interruption* Signals() {
  static auto* signals = new PythonSignals;
  return signals;
}

Interruption* PendingSignals() {
  static auto* signals = new PendingKeyboardInterrupt;
  return signals;
}

}  // namespace xla::python
