#include "xla/python/interruption.h"

#include <Python.h>
#include <signal.h>
#include <unistd.h>

#include <initializer_list>

#include "xla/python/gil.h"

namespace xla::python {
namespace {

// Python runs its handlers on the main thread, so it can't while that thread is in compiled code.
// For that case, a handler of ours goes in front of Python's and raises this flag.
std::atomic<int32_t> sigint_arrived{0};
std::atomic<void (*)(int)> python_handler{nullptr};
// A program that handles SIGINT itself may want the run to finish.
bool sigint_raises = false;

void OnSigint(int number) {
  sigint_arrived = 1;
  python_handler.load()(number);
}

bool OnMainThread() {
  thread_local const bool is_main = gettid() == getpid();
  return is_main;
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

class PythonSignals final : public Interruption {
 public:
  bool Requested() override {
    if (!OnMainThread()) return false;
    GilHeld gil;
    return PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
  }

  const std::atomic<int32_t>* CancelFlag() override {
    struct sigaction action;
    if (!OnMainThread() || sigaction(SIGINT, nullptr, &action) != 0) return nullptr;
    // Python puts its own handler back whenever the program sets one.
    if (action.sa_handler != OnSigint) {
      if (action.sa_flags & SA_SIGINFO || action.sa_handler == SIG_DFL ||
          action.sa_handler == SIG_IGN) {
        return nullptr;
      }
      // Any other handler may be one that calls ours.
      if (python_handler != nullptr && python_handler != action.sa_handler) return nullptr;
      sigint_raises = SigintRaisesKeyboardInterrupt();
      python_handler = action.sa_handler;
      action.sa_handler = OnSigint;
      sigaction(SIGINT, &action, nullptr);
    }
    sigint_arrived = 0;
    return sigint_raises ? &sigint_arrived : nullptr;
  }
};

}  // namespace

Interruption* Signals() {
  static auto* signals = new PythonSignals;
  return signals;
}

}  // namespace xla::python
