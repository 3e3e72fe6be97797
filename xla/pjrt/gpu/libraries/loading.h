// What the calls to all of NVIDIA's libraries share: loading one, its handles, and its statuses.

#ifndef HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_
#define HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_

#include <dlfcn.h>

#include <memory>
#include <type_traits>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/libraries/api.h"
#include "xla/pjrt/gpu/library_call.h"

// Gives an absl::Status, as in HLOX_CALL(cublas, cublasSetStream_v2, handle, stream).
#define HLOX_CALL(library, symbol, ...) \
  ::xla::gpu::LibraryStatus((library).symbol(__VA_ARGS__), #symbol)

namespace xla::gpu {

inline absl::Status LibraryStatus(int status, const char* function) {
  if (status == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(function, " failed with status ", status));
}

// The device's one `Session`, which derives from a library's table and adds its handles. Those are
// made by `absl::Status Open(const LibraryCall&)`, once the functions have been found.
template <typename Session>
absl::StatusOr<Session*> OpenSession(const LibraryCall& call) {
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
    HLOX_RETURN_IF_ERROR(session->Open(call));
    return session;
  };
  return call.resources.GetOrCreate<Session>(Session::kFile, make);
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

  absl::Status Create(int (*create)(T*), int (*destroy)(T), const char* name) {
    HLOX_RETURN_IF_ERROR(LibraryStatus(create(&handle_), name));
    destroy_ = destroy;
    return absl::OkStatus();
  }

  operator T() const { return handle_; }

 private:
  T handle_ = {};
  int (*destroy_)(T) = nullptr;
};

#define HLOX_CREATE(owned, library, create, destroy) \
  (owned).Create((library).create, (library).destroy, #create)

// One and zero, as the factors of a product and of what its target held, on the host.
inline const void* Factor(bool is_one, bool is_double) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  return is_double ? static_cast<const void*>(&kDoubles[is_one]) : &kFloats[is_one];
}

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_LIBRARIES_LOADING_H_
