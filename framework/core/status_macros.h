#ifndef HLOX_FRAMEWORK_CORE_STATUS_MACROS_H_
#define HLOX_FRAMEWORK_CORE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define HLOX_RETURN_IF_ERROR(expression)                                    \
  do {                                                                      \
    if (absl::Status status_ = (expression); !status_.ok()) return status_; \
  } while (false)

#define HLOX_JOIN_EXPANDED(a, b) a##b
#define HLOX_JOIN(a, b) HLOX_JOIN_EXPANDED(a, b)

// `target` may be a declaration.
#define HLOX_ASSIGN_OR_RETURN(target, expression)                                       \
  auto HLOX_JOIN(result_, __LINE__) = (expression);                                     \
  if (!HLOX_JOIN(result_, __LINE__).ok()) return HLOX_JOIN(result_, __LINE__).status(); \
  target = *std::move(HLOX_JOIN(result_, __LINE__))

namespace hlox {

template <typename... Pieces>
[[gnu::cold]] absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_STATUS_MACROS_H_
