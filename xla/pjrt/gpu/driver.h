// Opens CUDA's driver and NVIDIA's libraries at run time, and turns their results into statuses.

#ifndef HLOX_XLA_PJRT_GPU_DRIVER_H_
#define HLOX_XLA_PJRT_GPU_DRIVER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "xla/pjrt/gpu/driver_api.h"

// Calls the driver and gives an absl::Status, as in HLOX_CUDA(EventRecord, event, stream).
#define HLOX_CUDA(name, ...) \
  ::xla::gpu::ToStatus(::xla::gpu::Driver().name(__VA_ARGS__), "cu" #name)

namespace xla::gpu {

absl::Status NoGpuError(const std::string& reason);

// Opens and initialises the library that HLOX_CUDA_DRIVER names, by default libcuda.so.1.
absl::Status LoadDriver();

// CUDA doesn't survive a fork.
absl::Status CheckNotForked();

// Valid once LoadDriver has succeeded.
const DriverApi& Driver();

absl::Status ToStatus(CUresult result, const char* function);

// Where OpenLibrary looks before the system does: the folders of NVIDIA's wheels.
void SetLibraryFolders(std::vector<std::string> folders);

// A handle for dlsym, which is never closed. `name` is such as "libcublas.so.13". A driver that
// exports `hlox_simulator` stands in for every library.
absl::StatusOr<void*> OpenLibrary(const std::string& name);

// Makes a context the thread's current one, and then restores what another library left there.
class ScopedContext {
 public:
  explicit ScopedContext(CUcontext context);
  ScopedContext(const ScopedContext&) = delete;
  ~ScopedContext();

 private:
  CUcontext previous_ = nullptr;
  bool switched_ = false;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_DRIVER_H_
