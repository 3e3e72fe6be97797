// The simulated devices, the handles that the API gives out, and the lock over both.

#ifndef HLOX_TESTS_GPU_SIMULATOR_MACHINE_H_
#define HLOX_TESTS_GPU_SIMULATOR_MACHINE_H_

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "tests/gpu/simulator/error.h"
#include "tests/gpu/simulator/memory.h"

#define HLOX_EXPORT extern "C" __attribute__((visibility("default")))

namespace xla::gpu::simulator {

class Stream;

// A device, and its primary context.
struct Device {
  int ordinal = 0;
  int references = 0;
  uint64_t peers = 0;
  std::optional<Error> fault;  // As on a card, everything fails once a kernel has.
  std::shared_ptr<Stream> default_stream;
};

struct Object {
  virtual ~Object() = default;

  Device* device = nullptr;
};

struct Machine {
  std::mutex mutex;
  int device_count = 0;  // Zero before cuInit.
  size_t memory_bytes = 0;
  bool find_races = true;
  int capability = 90;
  // Added to the time of every later event. So a library's algorithm can be slow, and take no time.
  std::atomic<int64_t> pretended_seconds = 0;
  Device devices[64];
  Clock host_clock;  // What any host thread has waited for.
  std::map<const void*, std::shared_ptr<Object>> objects;
  std::map<std::string, int64_t> counters;
};

// All but `Guard` need its mutex.
Machine& machine();

// The thread's context, which may be null.
Device*& CurrentContext();
// Fails unless a context is current, alive and free of faults.
Device& CurrentDevice();
void CheckHealth(const Device& device);
void RaiseFault(Device& device, const Error& error);
// Whether the thread is one that runs a stream, from which the API is closed.
bool& IsStreamThread();

// A handle is never given out twice, so a stale one is always noticed.
void* Publish(std::shared_ptr<Object> object);

template <typename T>
std::shared_ptr<T> Find(const void* handle) {
  const auto found = machine().objects.find(handle);
  auto object =
      found == machine().objects.end() ? nullptr : std::dynamic_pointer_cast<T>(found->second);
  if (!object) Fail(kInvalidHandle, "%p is not a live handle of the right kind", handle);
  return object;
}

// Also fails unless it belongs to the current context.
template <typename T>
std::shared_ptr<T> FindOwn(const void* handle) {
  std::shared_ptr<T> object = Find<T>(handle);
  if (object->device != &CurrentDevice()) {
    Fail(kInvalidHandle, "a handle of device %d is used while device %d is current",
         object->device->ordinal, CurrentContext()->ordinal);
  }
  return object;
}

template <typename T>
std::shared_ptr<T> Withdraw(const void* handle) {
  std::shared_ptr<T> object = Find<T>(handle);
  machine().objects.erase(handle);
  return object;
}

// The thread's last error.
const Error& LastError();
int RunGuarded(const char* function, void (*body)(void*), void* closure);

// Runs the body of an API function under the lock, counts the call, and returns its error's code.
template <typename Body>
int Guard(const char* function, Body body) {
  return RunGuarded(function, [](void* closure) { (*static_cast<Body*>(closure))(); }, &body);
}

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_MACHINE_H_
