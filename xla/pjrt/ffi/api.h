// The table of functions that a handler calls back, and what its opaque pointers point to.

#ifndef HLOX_XLA_PJRT_FFI_API_H_
#define HLOX_XLA_PJRT_FFI_API_H_

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "xla/ffi/api/c_api.h"
#include "xla/pjrt/ffi/call.h"

namespace xla::ffi {

// What a handler made at one stage, for later ones.
struct State {
  int64_t type_id = 0;
  std::shared_ptr<void> object;
};

const XLA_FFI_Api* Api();

// The receiver owns the error, which is null for OK.
XLA_FFI_Error* ToError(const absl::Status& status);

// Calls a handler, and waits for its future if it gives one.
absl::Status Invoke(XLA_FFI_Handler* handler, XLA_FFI_CallFrame frame);

}  // namespace xla::ffi

struct XLA_FFI_InvokeContext {
  const xla::ffi::Platform& platform;
  // By stage: instantiate, prepare and initialize.
  std::array<xla::ffi::State*, 3> states;
  std::mutex mutex = {};
  std::vector<std::shared_ptr<void>> allocations = {};
};

#endif  // HLOX_XLA_PJRT_FFI_API_H_
