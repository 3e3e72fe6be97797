// The driver's functions that allocate, copy and fill memory.

#include <cstring>

#include "tests/gpu/simulator/exports.h"
#include "tests/gpu/simulator/stream.h"

namespace xla::gpu::simulator {
namespace {

void* Pointer(Address address) { return reinterpret_cast<void*>(address); }

void CheckNoStrictCapture() {
  for (const auto& [handle, object] : machine().objects) {
    const auto* stream = dynamic_cast<Stream*>(object.get());
    if (!stream || !stream->capture || stream->capture->is_relaxed) continue;
    stream->capture->is_invalidated = true;
    Fail(kCaptureUnsupported, "memory is managed during a capture that is not relaxed");
  }
}

// A real driver may wait for the device here, but promises nothing. This one never does.
void Release(Address address, bool on_host) {
  Device& device = CurrentDevice();
  CheckNoStrictCapture();
  try {
    Free(address, on_host, machine().host_clock);
  } catch (const Error& error) {
    if (error.code != kInvalidValue) RaiseFault(device, error);
    throw;
  }
}

// Pageable memory counts as a mistake: with it, a real driver makes the host wait.
int OwnerOf(Address address, size_t bytes) {
  try {
    return Locate(address, bytes).device;
  } catch (const Error& error) {
    throw Error{kInvalidValue, error.message};
  }
}

void Copy(Address to, bool to_host, Address from, bool from_host, size_t bytes, CUstream handle) {
  const std::shared_ptr<Stream> stream = OwnStream(handle);
  if (bytes == 0) return;
  HLOX_REQUIRE((OwnerOf(to, bytes) == kHost) == to_host);
  HLOX_REQUIRE((OwnerOf(from, bytes) == kHost) == from_host);
  HLOX_REQUIRE(to >= from + bytes || from >= to + bytes);
  stream->Enqueue({"a copy", [=](Task& task) {
                     task.ReachAllDevices();
                     const char* source = task.Read(Pointer(from), bytes);
                     std::memcpy(task.Write(Pointer(to), bytes), source, bytes);
                   }});
}

}  // namespace

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return Guard(__func__, [&] {
    *total = machine().memory_bytes;
    *free = *total - std::min(*total, BytesInUse(CurrentDevice().ordinal));
  });
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return Guard(__func__, [&] {
    const int device = CurrentDevice().ordinal;
    HLOX_REQUIRE(bytes > 0);
    CheckNoStrictCapture();
    const size_t total = machine().memory_bytes;
    if (bytes > total || BytesInUse(device) > total - bytes) Fail(kOutOfMemory, "out of memory");
    *address = Allocate(device, bytes);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return Guard(__func__, [&] { Release(address, false); });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return Guard(__func__, [&] {
    CurrentDevice();
    HLOX_REQUIRE(bytes > 0 && flags < 8);
    CheckNoStrictCapture();
    *pointer = Pointer(Allocate(kHost, bytes));
  });
}

CUresult cuMemFreeHost(void* pointer) {
  return Guard(__func__, [&] { Release(reinterpret_cast<Address>(pointer), true); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return Guard(__func__,
               [&] { Copy(to, false, reinterpret_cast<Address>(from), true, bytes, stream); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Guard(__func__,
               [&] { Copy(reinterpret_cast<Address>(to), true, from, false, bytes, stream); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return Guard(__func__, [&] { Copy(to, false, from, false, bytes, stream); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return Guard(__func__, [&] {
    HLOX_REQUIRE(bytes == 0 || OwnerOf(to, bytes) == DeviceOf(to_context).ordinal);
    HLOX_REQUIRE(bytes == 0 || OwnerOf(from, bytes) == DeviceOf(from_context).ordinal);
    Copy(to, false, from, false, bytes, stream);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream handle) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Stream> stream = OwnStream(handle);
    if (bytes == 0) return;
    OwnerOf(to, bytes);
    stream->Enqueue(
        {"a fill", [=](Task& task) { std::memset(task.Write(Pointer(to), bytes), value, bytes); }});
  });
}

}  // namespace xla::gpu::simulator
