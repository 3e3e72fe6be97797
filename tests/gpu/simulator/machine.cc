#include "tests/gpu/simulator/machine.h"

#include <cstdio>
#include <cstring>

namespace xla::gpu::simulator {
namespace {

thread_local Error last_error;

// Callers may drop a result, in a destructor say, so every mistake is also printed and counted.
void Report(const std::string& message) {
  ++machine().counters["errors"];
  std::fprintf(stderr, "GPU simulator: %s\n", message.c_str());
}

}  // namespace

Machine& machine() {
  static Machine* machine = new Machine;
  return *machine;
}

Device*& CurrentContext() {
  thread_local Device* current = nullptr;
  return current;
}

bool& IsStreamThread() {
  thread_local bool is_stream_thread = false;
  return is_stream_thread;
}

Device& CurrentDevice() {
  Device* device = CurrentContext();
  if (device == nullptr) Fail(kInvalidContext, "no context is current on this thread");
  if (device->references == 0) Fail(kInvalidContext, "the current context has been released");
  CheckHealth(*device);
  return *device;
}

void CheckHealth(const Device& device) {
  if (device.fault) throw *device.fault;
}

void RaiseFault(Device& device, const Error& error) {
  if (device.fault) return;
  device.fault = error;
  Report(error.message);
}

void* Publish(std::shared_ptr<Object> object) {
  static uintptr_t next = 1 << 12;
  if (object->device == nullptr) object->device = CurrentContext();
  void* handle = reinterpret_cast<void*>(next += 16);
  machine().objects[handle] = std::move(object);
  return handle;
}

const Error& LastError() { return last_error; }

int RunGuarded(const char* function, void (*body)(void*), void* closure) {
  const std::lock_guard lock(machine().mutex);
  ++machine().counters[function];
  try {
    if (IsStreamThread()) Fail(kNotPermitted, "a host function may not call CUDA");
    if (machine().device_count == 0 && std::strcmp(function, "cuInit") != 0) {
      Fail(kNotInitialized, "cuInit has not succeeded");
    }
    body(closure);
    return 0;
  } catch (const Error& error) {
    last_error = error;
    const bool is_fault = error.code >= kIllegalAddress && error.code <= kLaunchFailed;
    const bool is_ordinary =
        error.code == kNotReady || error.code == kOutOfMemory || error.code == kNoDevice;
    if (!is_fault && !is_ordinary) Report(function + (": " + error.message));
    return error.code;
  }
}

}  // namespace xla::gpu::simulator
