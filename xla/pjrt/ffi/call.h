// Calls handlers through XLA's typed foreign function interface (FFI), on any platform.

#ifndef HLOX_XLA_PJRT_FFI_CALL_H_
#define HLOX_XLA_PJRT_FFI_CALL_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "xla/pjrt/common/replica.h"

namespace xla::ffi {

// What the platform offers to a handler.
struct Platform {
  const Replica& replica;
  std::optional<void*> stream;
  // The device's memory, aligned to 64 bytes or more.
  std::function<absl::StatusOr<std::shared_ptr<void>>(int64_t bytes)> allocate;
};

// Returns when the handler has finished. The settings are a records::FfiCall,
// and `buffers` has the leaves of the operands and then those of the result.
absl::Status Call(const int64_t* settings, void* const* buffers, const Platform& platform);

}  // namespace xla::ffi

#endif  // HLOX_XLA_PJRT_FFI_CALL_H_
