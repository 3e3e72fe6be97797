#ifndef HLOX_XLA_PJRT_COMMON_HOST_MEMORY_H_
#define HLOX_XLA_PJRT_COMMON_HOST_MEMORY_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "xla/pjrt/common/allocator.h"

namespace xla {

// Memory of the process's allocator, which goes back with its last pointer.
inline absl::StatusOr<std::shared_ptr<void>> AllocateOnHost(int64_t bytes) {
  void* memory = Allocator::Default().Allocate(bytes);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("Out of memory allocating ", bytes, " bytes on the host"));
  }
  return std::shared_ptr<void>(memory,
                               [bytes](void* memory) { Allocator::Default().Free(memory, bytes); });
}

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_HOST_MEMORY_H_
