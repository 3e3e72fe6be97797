// A program with symbolic sizes becomes an ordinary one once they have values.

#ifndef HLOX_XLA_SERVICE_SIZED_EXECUTABLE_H_
#define HLOX_XLA_SERVICE_SIZED_EXECUTABLE_H_

#include <memory>

#include "absl/types/span.h"
#include "xla/service/compiler.h"

namespace xla {

// `values` has one for each symbol. The result shares the code, and takes microseconds to make.
absl::StatusOr<std::shared_ptr<Executable>> WithSizes(std::shared_ptr<const Executable> executable,
                                                      absl::Span<const int64_t> values);

}  // namespace xla

#endif  // HLOX_XLA_SERVICE_SIZED_EXECUTABLE_H_
