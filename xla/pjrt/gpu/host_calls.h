// The library functions that are the runtime's own: feeds, custom calls, ids, and
// the CPU's library.

#ifndef HLOX_XLA_PJRT_GPU_HOST_CALLS_H_
#define HLOX_XLA_PJRT_GPU_HOST_CALLS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace xla::gpu {

inline constexpr absl::string_view kCustomCall = "hlox_custom_call";

// Whether the target that the settings of a kCustomCall name is registered.
absl::Status CheckCustomCall(absl::string_view instruction, absl::Span<const int64_t> settings);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_HOST_CALLS_H_
