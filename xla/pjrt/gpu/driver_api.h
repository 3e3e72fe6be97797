// The part of CUDA's driver API that hlox uses, declared here so that building needs no toolkit.
// api_test.py checks every line against NVIDIA's cuda.h.

#ifndef HLOX_XLA_PJRT_GPU_DRIVER_API_H_
#define HLOX_XLA_PJRT_GPU_DRIVER_API_H_

#include <cstddef>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct CUmod_st;
struct CUstream_st;

namespace xla::gpu {

// Every enumeration is passed as an int.
using CUresult = int;
using CUdevice = int;
using CUdeviceptr = unsigned long long;
using CUcontext = CUctx_st*;
using CUevent = CUevent_st*;
using CUfunction = CUfunc_st*;
using CUgraph = CUgraph_st*;
using CUgraphExec = CUgraphExec_st*;
using CUmodule = CUmod_st*;
using CUstream = CUstream_st*;

// X(our name, CUDA's name, value)
#define HLOX_CUDA_CONSTANTS(X)                                                 \
  X(kSuccess, CUDA_SUCCESS, 0)                                                 \
  X(kErrorOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                            \
  X(kErrorNotReady, CUDA_ERROR_NOT_READY, 600)                                 \
  X(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(kSharedBytesPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)  \
  X(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)        \
  X(kMemoryKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)               \
  X(kMemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)           \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1)                             \
  X(kEventDefault, CU_EVENT_DEFAULT, 0)                                        \
  X(kEventBlockingSync, CU_EVENT_BLOCKING_SYNC, 1)                             \
  X(kEventDisableTiming, CU_EVENT_DISABLE_TIMING, 2)                           \
  X(kHostAllocPortable, CU_MEMHOSTALLOC_PORTABLE, 1)                           \
  X(kJitErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER, 5)                            \
  X(kJitErrorLogBufferSizeBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)        \
  X(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#define HLOX_DECLARE(name, cuda_name, value) inline constexpr int name = value;
HLOX_CUDA_CONSTANTS(HLOX_DECLARE)
#undef HLOX_DECLARE

// X(our name, the exported symbol, parameters). Each returns a CUresult.
#define HLOX_CUDA_FUNCTIONS(X)                                                                   \
  X(Init, cuInit, (unsigned flags))                                                              \
  X(DriverGetVersion, cuDriverGetVersion, (int* version))                                        \
  X(GetErrorName, cuGetErrorName, (CUresult, const char** name))                                 \
  X(GetErrorString, cuGetErrorString, (CUresult, const char** text))                             \
  X(DeviceGetCount, cuDeviceGetCount, (int* count))                                              \
  X(DeviceGet, cuDeviceGet, (CUdevice*, int ordinal))                                            \
  X(DeviceGetName, cuDeviceGetName, (char* name, int length, CUdevice))                          \
  X(DeviceGetAttribute, cuDeviceGetAttribute, (int* value, int attribute, CUdevice))             \
  X(DeviceCanAccessPeer, cuDeviceCanAccessPeer, (int* can, CUdevice, CUdevice peer))             \
  X(DevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (CUcontext*, CUdevice))                    \
  X(DevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, (CUdevice))                           \
  X(CtxGetCurrent, cuCtxGetCurrent, (CUcontext*))                                                \
  X(CtxSetCurrent, cuCtxSetCurrent, (CUcontext))                                                 \
  X(CtxEnablePeerAccess, cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags))                \
  X(MemGetInfo, cuMemGetInfo_v2, (size_t* free, size_t* total))                                  \
  X(MemAlloc, cuMemAlloc_v2, (CUdeviceptr*, size_t bytes))                                       \
  X(MemFree, cuMemFree_v2, (CUdeviceptr))                                                        \
  X(MemHostAlloc, cuMemHostAlloc, (void**, size_t bytes, unsigned flags))                        \
  X(MemFreeHost, cuMemFreeHost, (void*))                                                         \
  X(MemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void* from, size_t, CUstream)) \
  X(MemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, (void* to, CUdeviceptr from, size_t, CUstream))       \
  X(MemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t, CUstream)) \
  X(MemcpyPeerAsync, cuMemcpyPeerAsync,                                                          \
    (CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t, CUstream))                  \
  X(MemsetD8Async, cuMemsetD8Async, (CUdeviceptr, unsigned char value, size_t, CUstream))        \
  X(StreamCreate, cuStreamCreate, (CUstream*, unsigned flags))                                   \
  X(StreamDestroy, cuStreamDestroy_v2, (CUstream))                                               \
  X(StreamSynchronize, cuStreamSynchronize, (CUstream))                                          \
  X(StreamWaitEvent, cuStreamWaitEvent, (CUstream, CUevent, unsigned flags))                     \
  X(StreamBeginCapture, cuStreamBeginCapture_v2, (CUstream, int mode))                           \
  X(StreamEndCapture, cuStreamEndCapture, (CUstream, CUgraph*))                                  \
  X(EventCreate, cuEventCreate, (CUevent*, unsigned flags))                                      \
  X(EventDestroy, cuEventDestroy_v2, (CUevent))                                                  \
  X(EventRecord, cuEventRecord, (CUevent, CUstream))                                             \
  X(EventQuery, cuEventQuery, (CUevent))                                                         \
  X(EventSynchronize, cuEventSynchronize, (CUevent))                                             \
  X(EventElapsedTime, cuEventElapsedTime_v2, (float* milliseconds, CUevent start, CUevent end))  \
  X(ModuleLoadDataEx, cuModuleLoadDataEx,                                                        \
    (CUmodule*, const void* image, unsigned count, int* options, void** values))                 \
  X(ModuleUnload, cuModuleUnload, (CUmodule))                                                    \
  X(ModuleGetFunction, cuModuleGetFunction, (CUfunction*, CUmodule, const char* name))           \
  X(LaunchKernel, cuLaunchKernel,                                                                \
    (CUfunction, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,            \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream, void** parameters,     \
     void** extra))                                                                              \
  X(GraphInstantiate, cuGraphInstantiateWithFlags, (CUgraphExec*, CUgraph, unsigned long long))  \
  X(GraphLaunch, cuGraphLaunch, (CUgraphExec, CUstream))                                         \
  X(GraphDestroy, cuGraphDestroy, (CUgraph))                                                     \
  X(GraphExecDestroy, cuGraphExecDestroy, (CUgraphExec))

struct DriverApi {
#define HLOX_DECLARE(name, symbol, parameters) CUresult(*name) parameters = nullptr;
  HLOX_CUDA_FUNCTIONS(HLOX_DECLARE)
#undef HLOX_DECLARE
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_DRIVER_API_H_
