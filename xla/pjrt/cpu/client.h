#ifndef HLOX_XLA_PJRT_CPU_CLIENT_H_
#define HLOX_XLA_PJRT_CPU_CLIENT_H_

#include <memory>
#include <string>

#include "xla/pjrt/pjrt_client.h"

namespace xla::distributed {
class World;
}

namespace xla::cpu {

struct ClientOptions {
  // Names the Compiler. The interpreter is this client under another name.
  std::string platform = "cpu";
  int device_count = 1;
  // If it is false, Execute returns only when the run has ended.
  bool asynchronous = true;
};

// A client whose buffers are in the host's memory, and whose programs follow abi.h.
std::unique_ptr<PjRtClient> MakeClient(ClientOptions options);

// One that has the devices of all the processes of `world`, each of which must call this.
absl::StatusOr<std::unique_ptr<PjRtClient>> MakeDistributedClient(ClientOptions options,
                                                                  distributed::World& world,
                                                                  Interruption* interruption);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_CLIENT_H_
