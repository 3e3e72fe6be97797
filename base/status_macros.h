#ifndef HLOX_BASE_STATUS_MACROS_H_
#define HLOX_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// Returns from the enclosing function unless the absl::Status is OK.
#define HLOX_RETURN_IF_ERROR(...)                                                        \
  do {                                                                                   \
    if (absl::Status hlox_status = (__VA_ARGS__); !hlox_status.ok()) return hlox_status; \
  } while (false)

// Declares or assigns `target` from an absl::StatusOr, or else returns its error.
#define HLOX_ASSIGN_OR_RETURN(target, ...) HLOX_ASSIGN_AT(__LINE__, target, __VA_ARGS__)
#define HLOX_ASSIGN_AT(line, ...) HLOX_ASSIGN_THROUGH(line, __VA_ARGS__)
#define HLOX_ASSIGN_THROUGH(line, target, ...)                    \
  auto hlox_result##line = (__VA_ARGS__);                         \
  if (!hlox_result##line.ok()) return hlox_result##line.status(); \
  target = *std::move(hlox_result##line)

namespace hlox {

template <typename... Pieces>
[[gnu::cold]] absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

}  // namespace hlox

#endif  // HLOX_BASE_STATUS_MACROS_H_
