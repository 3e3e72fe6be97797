// One participant's part in one collective: moving data within its group.
//
// A collective says only which bytes go from one member to another. Within a process, members read
// them from each other's buffers. Across processes, the same bytes are packed into messages. They
// are combined in the group's order either way, so results don't depend on where the devices are.

#ifndef HLOX_XLA_PJRT_CPU_COLLECTIVE_H_
#define HLOX_XLA_PJRT_CPU_COLLECTIVE_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "xla/kernels/abi.h"
#include "xla/pjrt/common/group.h"
#include "xla/pjrt/cpu/reducers.h"

namespace xla::cpu {

// Bytes of one of the sender's buffers, and where in the receiver's they belong.
struct Move {
  size_t source;
  int64_t source_offset;
  size_t target;
  int64_t target_offset;
  int64_t bytes;
};

using Visit = absl::FunctionRef<void(const Move&)>;
// Visits what member `from` gives to member `to`.
using Route = absl::FunctionRef<void(int from, int to, Visit visit)>;

// Whether all who get anything from a member get the same bytes, which then travel once.
enum class Audience { kEach, kAll };

// What later members' bytes do to the first's. Without a reducer, they have places of their own.
struct Folding {
  Reducer reducer = nullptr;
  int64_t width = 1;
};

class Collective : public Group {
 public:
  Collective(const char* name, RunContext* context, void* const* buffers, const int64_t* settings);

  // These return false after failing the run.
  bool Join(bool everyone = false) { return Accept(FindMembers(everyone)); }
  bool ExpectSize(bool fits) { return Accept(CheckSize(fits)); }

  RunStatus Exchange(Audience audience, Folding folding, Route route);

 private:
  bool Accept(const absl::Status& status);
  absl::Status ExchangeInMemory(Folding folding, Route route);
  absl::Status ExchangeMessages(Audience audience, Folding folding, Route route);
  void Take(Folding folding, int from, const Move& move, const char* bytes) const;

  const char* const name_;
  RunContext* const context_;
  void* const* const buffers_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_COLLECTIVE_H_
