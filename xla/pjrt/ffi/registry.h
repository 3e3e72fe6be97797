// The handlers and the types that libraries have registered.

#ifndef HLOX_XLA_PJRT_FFI_REGISTRY_H_
#define HLOX_XLA_PJRT_FFI_REGISTRY_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"
#include "xla/ffi/api/c_api.h"

namespace xla::ffi {

// By stage, up to "execute". The others may be null.
using Handlers = std::array<XLA_FFI_Handler*, XLA_FFI_ExecutionStage_EXECUTE + 1>;
using Deleter = void (*)(void* object);

// `platform` is XLA's name for it, "Host" or "CUDA", in any case.
void RegisterHandlers(absl::string_view platform, absl::string_view target, Handlers handlers);
std::optional<Handlers> FindHandlers(absl::string_view platform, absl::string_view target);

// Returns the type's id, which it chooses if `id` is zero.
int64_t RegisterType(absl::string_view name, int64_t id, Deleter deleter);
Deleter FindDeleter(int64_t id);  // Null if there is none.

}  // namespace xla::ffi

#endif  // HLOX_XLA_PJRT_FFI_REGISTRY_H_
