// What the calls to all of NVIDIA's libraries share: loading one, its handles, and its statuses.

#ifndef HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_
#define HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_

#include <dlfcn.h>

#include <memory>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/device.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/libraries/api.h"
#include "xla/pjrt/gpu/library_call.h"
#include "xla/pjrt/gpu/transfers.h"

// Gives an absl::Status, as in HLOX_CALL(cublas, cublasSetStream_v2, handle, stream).
#define HLOX_CALL(library, symbol, ...) \
  ::xla::gpu::LibraryStatus((library).symbol(__VA_ARGS__), #symbol)

namespace xla::gpu {

inline absl::Status LibraryStatus(int status, const char* function) {
  if (status == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(function, " failed with status ", status));
}

// The device's one `Session`, which derives from a library's table and adds its handles. Those are
// made by `absl::Status Open()`, once the functions have been found.
template <typename Session>
absl::StatusOr<Session*> OpenSession(DeviceResources& resources) {
  const auto make = [&]() -> absl::StatusOr<std::unique_ptr<Session>> {
    HLOX_ASSIGN_OR_RETURN(void* const library, OpenLibrary(Session::kFile));
    auto session = std::make_unique<Session>();
    const char* missing = nullptr;
    session->ForEach([&](auto& function, const char* symbol) {
      function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, symbol));
      if (function == nullptr) missing = symbol;
    });
    if (missing != nullptr) {
      return absl::FailedPreconditionError(absl::StrCat(Session::kFile, " lacks ", missing));
    }
    HLOX_RETURN_IF_ERROR(session->Open());
    return session;
  };
  return resources.GetOrCreate<Session>(Session::kFile, make);
}

// A handle, with the library's function that destroys it.
template <typename T>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  ~Owned() {
    if (destroy_ != nullptr) destroy_(handle_);
  }

  template <typename Create>
  absl::Status Adopt(Create create, int (*destroy)(T), const char* name) {
    HLOX_RETURN_IF_ERROR(LibraryStatus(create(&handle_), name));
    destroy_ = destroy;
    return absl::OkStatus();
  }

  operator T() const { return handle_; }

 private:
  T handle_ = {};
  int (*destroy_)(T) = nullptr;
};

// Calls `create(&handle, the other arguments...)`.
#define HLOX_CREATE(owned, library, create, destroy, ...)                          \
  (owned).Adopt([&](auto* made) { return (library).create(made, ##__VA_ARGS__); }, \
                (library).destroy, #create)

// An array in the device's memory of the address of each matrix of a batch.
template <typename T>
class Matrices {
 public:
  static absl::StatusOr<Matrices> In(const LibraryCall& call, int buffer, int64_t batch) {
    const DeviceSlice& slice = call.buffers[buffer];
    std::vector<CUdeviceptr> addresses;
    for (int64_t i = 0; i < batch; ++i) addresses.push_back(slice.address + slice.size / batch * i);
    const int64_t bytes = batch * sizeof(CUdeviceptr);
    Matrices made;
    HLOX_ASSIGN_OR_RETURN(made.memory_, call.device->allocator->Allocate(bytes));
    HLOX_RETURN_IF_ERROR(
        Upload(call.device->card, call.stream, addresses.data(), AddressOf(made.memory_), bytes));
    return made;
  }

  T** get() const { return static_cast<T**>(memory_.get()); }

 private:
  std::shared_ptr<void> memory_;
};

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_
