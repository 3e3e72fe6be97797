#include "xla/python/gil.h"

#include <atomic>

namespace xla::python {
namespace {

// A stack without a lock, so that a fork can't catch it locked.
struct Garbage {
  PyObject* object;
  Garbage* next;
};
std::atomic<Garbage*> garbage{nullptr};
std::atomic<bool> collection_requested{false};
std::atomic<bool> stopped{false};

bool HoldsGil() {
  PyThreadState* own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
}

int CollectPending(void*) {
  collection_requested = false;
  CollectGarbage();
  return 0;
}

void Drop(PyObject* object) {
  if (HoldsGil()) {
    Py_DECREF(object);
    return;
  }
  auto* entry = new Garbage{object, garbage.load()};
  while (!garbage.compare_exchange_weak(entry->next, entry)) {
  }
  if (!stopped && !collection_requested.exchange(true) &&
      Py_AddPendingCall(CollectPending, nullptr) != 0) {
    collection_requested = false;
  }
}

}  // namespace

std::shared_ptr<PyObject> ShareAcrossThreads(PyObject* object) { return {Py_NewRef(object), Drop}; }

void CollectGarbage() {
  if (garbage.load(std::memory_order_relaxed) == nullptr) return;
  for (Garbage* entry = garbage.exchange(nullptr); entry != nullptr;) {
    const std::unique_ptr<Garbage> done(entry);
    entry = done->next;
    Py_DECREF(done->object);
  }
}

void StopCollecting() { stopped = true; }

}  // namespace xla::python
