// The driver's functions for errors, devices and contexts, and the simulator's own for tests.

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "tests/gpu/simulator/exports.h"

namespace xla::gpu::simulator {
namespace {

long long Setting(const char* name, long long otherwise) {
  const char* text = std::getenv(name);
  return text && *text ? std::atoll(text) : otherwise;
}

Device& DeviceAt(int ordinal) {
  if (ordinal < 0 || ordinal >= machine().device_count) {
    Fail(kInvalidDevice, "there is no device %d", ordinal);
  }
  return machine().devices[ordinal];
}

}  // namespace

// Its presence tells the runtime that this object also stands in for NVIDIA's libraries.
HLOX_EXPORT void hlox_simulator() {}

// The calls so far of the function of that name, or else "errors", a field of Traffic,
// "handles" (that are alive) or "bytes" (of device memory in use).
HLOX_EXPORT int64_t hlox_simulator_count(const char* name) {
  const std::lock_guard lock(machine().mutex);
  machine().counters["handles"] = machine().objects.size();
  int64_t& bytes = machine().counters["bytes"] = 0;
  for (int i = 0; i < machine().device_count; ++i) bytes += BytesInUse(i);
  return machine().counters[name];
}

// Lets a test go on after a fault that it has provoked.
HLOX_EXPORT void hlox_simulator_clear_faults() {
  const std::lock_guard lock(machine().mutex);
  for (Device& device : machine().devices) device.fault.reset();
}

CUresult cuInit(unsigned flags) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(flags == 0);
    Machine& m = machine();
    m.device_count = std::clamp<long long>(Setting("HLOX_SIMULATOR_DEVICES", 1), 0, 64);
    m.memory_bytes = Setting("HLOX_SIMULATOR_MEMORY", 4LL << 30);
    m.capability = Setting("HLOX_SIMULATOR_CAPABILITY", 90);
    m.find_races = Setting("HLOX_SIMULATOR_RACES", 1);
    for (int i = 0; i < m.device_count; ++i) m.devices[i].ordinal = i;
    if (m.device_count == 0) Fail(kNoDevice, "HLOX_SIMULATOR_DEVICES is 0");
  });
}

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return kSuccess;
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  *name = code == kSuccess ? "CUDA_SUCCESS" : nullptr;
#define HLOX_NAME(ours, cuda_name, value) \
  if (code == value) *name = #cuda_name;
  HLOX_SIMULATOR_ERRORS(HLOX_NAME)
#undef HLOX_NAME
  return *name ? kSuccess : kInvalidValue;
}

// Unlike a real driver's, the text says what exactly went wrong.
CUresult cuGetErrorString(CUresult code, const char** text) {
  if (code == kSuccess || code != LastError().code) return cuGetErrorName(code, text);
  *text = LastError().message.c_str();
  return kSuccess;
}

CUresult cuDeviceGetCount(int* count) {
  return Guard(__func__, [&] { *count = machine().device_count; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Guard(__func__, [&] { *device = DeviceAt(ordinal).ordinal; });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return Guard(__func__, [&] {
    DeviceAt(device);
    HLOX_REQUIRE(length > 0);
    std::snprintf(name, length, "hlox GPU simulator");
  });
}

CUresult cuDeviceGetAttribute(int* value, int attribute, CUdevice device) {
  return Guard(__func__, [&] {
    DeviceAt(device);
    const std::map<int, int> known = {{kComputeCapabilityMajor, machine().capability / 10},
                                      {kComputeCapabilityMinor, machine().capability % 10},
                                      {kMultiprocessorCount, 132},
                                      // So slow that, beside it, the time of simulating is nothing.
                                      {kMemoryKilohertz, 1},
                                      {kMemoryBusBits, 1},
                                      {kSharedBytesPerBlock, 48 << 10}};
    HLOX_REQUIRE(known.count(attribute));
    *value = known.at(attribute);
  });
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return Guard(__func__, [&] { *can = &DeviceAt(device) != &DeviceAt(peer); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return Guard(__func__, [&] {
    ++DeviceAt(device).references;
    *context = reinterpret_cast<CUcontext>(&DeviceAt(device));
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice ordinal) {
  return Guard(__func__, [&] {
    Device& device = DeviceAt(ordinal);
    if (device.references == 0) Fail(kInvalidContext, "the context is not retained");
    if (--device.references > 0) return;
    device.fault.reset();
    device.peers = 0;
    for (Device& other : machine().devices) other.peers &= ~(uint64_t{1} << ordinal);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Guard(__func__, [&] { *context = reinterpret_cast<CUcontext>(CurrentContext()); });
}

// A primary context's handle outlives its release, so only using it is an error.
CUresult cuCtxSetCurrent(CUcontext context) {
  return Guard(__func__, [&] {
    Device* device = reinterpret_cast<Device*>(context);
    const auto is_it = [&](const Device& each) { return &each == device; };
    if (device && std::none_of(std::begin(machine().devices), std::end(machine().devices), is_it)) {
      Fail(kInvalidContext, "%p is not a context", static_cast<void*>(context));
    }
    CurrentContext() = device;
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext context, unsigned flags) {
  return Guard(__func__, [&] {
    Device &device = CurrentDevice(), &peer = DeviceOf(context);
    HLOX_REQUIRE(flags == 0 && &peer != &device);
    if (device.peers >> peer.ordinal & 1) Fail(kPeerAlreadyEnabled, "it is already enabled");
    device.peers |= uint64_t{1} << peer.ordinal;
  });
}

}  // namespace xla::gpu::simulator
