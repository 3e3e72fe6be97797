// A debugging mode that catches compiled code which leaves its buffers. A run works on copies that
// lie against inaccessible pages, so a stray access kills the process, with a line that names the
// buffer. Arguments are read-only, and outputs and the arena start as bytes of 0xFF.

#ifndef HLOX_XLA_PJRT_CPU_GUARD_PAGES_H_
#define HLOX_XLA_PJRT_CPU_GUARD_PAGES_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "xla/service/compiler.h"

namespace xla::cpu {

// Which end of each buffer touches an inaccessible page, as nearly as abi.h's alignment allows.
enum class GuardPages { kOff, kAfter, kBefore };

// From `HLOX_GUARD_PAGES`.
absl::StatusOr<GuardPages> RequestedGuardPages();

// Calls `run` with guarded copies of `buffers`, which are as in RunContext, and copies the outputs
// back. It fails if `run` wrote between a buffer and its guard pages.
absl::Status RunGuarded(GuardPages side, const ProgramInfo& info, void* const* buffers,
                        absl::FunctionRef<absl::Status(void* const*)> run);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_GUARD_PAGES_H_
