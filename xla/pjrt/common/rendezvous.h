#ifndef HLOX_XLA_PJRT_COMMON_RENDEZVOUS_H_
#define HLOX_XLA_PJRT_COMMON_RENDEZVOUS_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace xla {

// Where this process's participants in one replicated run meet for its collectives.
class Rendezvous {
 public:
  // A participant's operands and then its results.
  using Buffers = void* const*;

  explicit Rendezvous(int participants) : active_(participants) {}

  // Waits for all of `group`, calls `work` with the buffers of each, and waits until all have done
  // their work. Members must name the same `operation`. It fails, rather than hangs, if a member
  // has left or can never come.
  absl::Status Meet(int self, const std::vector<int>& group, uint64_t operation, Buffers buffers,
                    const std::atomic<int32_t>& cancelled,
                    absl::FunctionRef<void(const std::vector<Buffers>&)> work);

  // Says that a participant's run is over, for better or worse.
  void Leave(int self);

 private:
  struct Meeting {
    uint64_t operation = 0;
    std::vector<Buffers> buffers;
    size_t arrived = 0;
    size_t finished = 0;
    absl::Status failure;
  };

  absl::Status FindObstacle(const std::vector<int>& group) const;
  void Close(const std::vector<int>& group, Meeting& meeting, absl::Status outcome);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::vector<int>, std::shared_ptr<Meeting>> gathering_;
  std::vector<int> left_;  // In order: the first is the cause, and the rest may be its victims.
  int active_;  // The participants that have not left, and are not waiting for a group to gather.
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_RENDEZVOUS_H_
