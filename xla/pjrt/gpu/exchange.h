// The Exchange of a client, whose devices may be in several processes.

#ifndef HLOX_XLA_PJRT_GPU_EXCHANGE_H_
#define HLOX_XLA_PJRT_GPU_EXCHANGE_H_

#include <memory>
#include <vector>

#include "xla/pjrt/distributed/world.h"
#include "xla/pjrt/gpu/library_call.h"

namespace xla::gpu {

// `hosts` has the process of each device, by id. `world` is null if there is only one.
std::shared_ptr<Exchange> MakeExchange(distributed::World* world, std::vector<int> hosts);

}  // namespace xla::gpu

#endif  // HLOX_XLA_PJRT_GPU_EXCHANGE_H_
