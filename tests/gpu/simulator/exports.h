// The driver's functions that the simulator exports, so that their signatures are checked.

#ifndef HLOX_TESTS_GPU_SIMULATOR_EXPORTS_H_
#define HLOX_TESTS_GPU_SIMULATOR_EXPORTS_H_

#include "tests/gpu/simulator/machine.h"
#include "xla/pjrt/gpu/driver_api.h"

namespace xla::gpu::simulator {

#define HLOX_DECLARE(name, symbol, parameters) HLOX_EXPORT CUresult symbol parameters;
HLOX_CUDA_FUNCTIONS(HLOX_DECLARE)
#undef HLOX_DECLARE

inline Device& DeviceOf(CUcontext context) {
  for (int i = 0; i < machine().device_count; ++i) {
    Device& device = machine().devices[i];
    if (context == reinterpret_cast<CUcontext>(&device) && device.references) return device;
  }
  Fail(kInvalidContext, "%p is not a live context", static_cast<void*>(context));
}

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_EXPORTS_H_
