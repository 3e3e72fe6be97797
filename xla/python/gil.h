// The rules for the GIL, in one place: it is released for every wait, never taken under a C++ lock,
// and never needed to drop a reference.

#ifndef HLOX_XLA_PYTHON_GIL_H_
#define HLOX_XLA_PYTHON_GIL_H_

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <memory>

namespace xla::python {

// Python ends a thread that asks for the GIL during shutdown by unwinding its stack, which C++
// destructors don't survive. If that happens in `function`, which must have no destructors of its
// own, the thread sleeps until the process is gone.
template <typename Function>
auto SurviveShutdown(Function function) {
  try {
    return function();
  } catch (abi::__forced_unwind&) {
    while (true) pause();
  }
}

class GilReleased {
 public:
  GilReleased() : state_(PyEval_SaveThread()) {}
  ~GilReleased() {
    SurviveShutdown([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* const state_;
};

class GilHeld {
 public:
  GilHeld() : state_(SurviveShutdown(PyGILState_Ensure)) {}
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  const PyGILState_STATE state_;
};

template <typename Function>
auto WithoutGil(Function function) {
  GilReleased released;
  return function();
}

// A reference to `object` that any thread may drop. A thread without the GIL leaves it in a batch
// that the main thread releases at its next chance.
std::shared_ptr<PyObject> ShareAcrossThreads(PyObject* object);

// Releases that batch now. Needs the GIL.
void CollectGarbage();

// From now on, the main thread is not asked to collect.
void StopCollecting();

}  // namespace xla::python

#endif  // HLOX_XLA_PYTHON_GIL_H_
