// The terms on which the processes that run one program talk to each other.

#ifndef HLOX_XLA_PJRT_DISTRIBUTED_RUN_TERMS_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_RUN_TERMS_H_

#include <memory>

#include "xla/pjrt/distributed/conversation.h"
#include "xla/pjrt/pjrt_client.h"
#include "xla/service/compiler.h"

namespace xla::distributed {

// Each device is a party. Null if the program never waits, or if they are all in one process.
absl::StatusOr<std::shared_ptr<const Conversation::Terms>> TermsOfRuns(
    World* world, const ProgramInfo& info, absl::Span<PjRtDevice* const> devices);

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_RUN_TERMS_H_
