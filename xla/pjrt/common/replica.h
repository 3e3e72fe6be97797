#ifndef HLOX_XLA_PJRT_COMMON_REPLICA_H_
#define HLOX_XLA_PJRT_COMMON_REPLICA_H_

#include <memory>

#include "xla/pjrt/ffi/run.h"

namespace xla::distributed {
class Conversation;
}

namespace xla {

struct Feeds;
class Rendezvous;

// Where a run stands: on which device, and among which peers.
struct Replica {
  int num_replicas = 1;
  int num_partitions = 1;
  int participant = 0;  // replica_id() * num_partitions + partition_id()
  // Null unless the program blocks.
  std::shared_ptr<Feeds> feeds;
  std::shared_ptr<Rendezvous> rendezvous;
  // Null unless it also has devices in other processes.
  std::shared_ptr<distributed::Conversation> conversation;
  ffi::Run ffi;

  int replica_id() const { return participant / num_partitions; }
  int partition_id() const { return participant % num_partitions; }
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_REPLICA_H_
