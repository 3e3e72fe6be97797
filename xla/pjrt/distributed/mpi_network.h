// The Network over MPI. The library is one that the process has already loaded and initialised, so
// nothing here needs MPI's header or links to it.

#ifndef HLOX_XLA_PJRT_DISTRIBUTED_MPI_NETWORK_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_MPI_NETWORK_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "xla/pjrt/distributed/network.h"

namespace xla::distributed {

// An int in MPICH and a pointer in Open MPI. Either is passed in one register.
using MpiHandle = uintptr_t;

// `library` is the path of MPI, or of anything loaded that links to it. `communicator` must be used
// for nothing else, and must return its errors. `block` is a datatype of Message::kBlockBytes.
absl::StatusOr<std::unique_ptr<Network>> MakeMpiNetwork(const std::string& library,
                                                        MpiHandle communicator, MpiHandle block);

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_MPI_NETWORK_H_
