#ifndef HLOX_XLA_PJRT_DISTRIBUTED_NETWORK_H_
#define HLOX_XLA_PJRT_DISTRIBUTED_NETWORK_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "xla/pjrt/distributed/message.h"

namespace xla::distributed {

// Carries messages between processes, in order, and never blocks. One thread uses it at a time.
class Network {
 public:
  using Deliver = absl::FunctionRef<void(int process, std::shared_ptr<const Message>)>;

  Network(int rank, int size) : rank_(rank), size_(size) {}
  virtual ~Network() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Holds the message until it has gone.
  virtual absl::Status Send(int process, std::shared_ptr<const Message> message) = 0;
  // Moves transfers along, and delivers what has arrived.
  virtual absl::Status Poll(Deliver deliver) = 0;
  // Whether a transfer is under way.
  virtual bool busy() const = 0;

 private:
  const int rank_, size_;
};

}  // namespace xla::distributed

#endif  // HLOX_XLA_PJRT_DISTRIBUTED_NETWORK_H_
