#ifndef HLOX_XLA_PJRT_COMMON_FEED_H_
#define HLOX_XLA_PJRT_COMMON_FEED_H_

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "absl/functional/function_ref.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla {

// The values on their way from the host to a device, or back.
class Feed {
 public:
  explicit Feed(const char* name) : name_(name) {}

  void Push(std::vector<HostArray> value);

  // Waits for a value, polling `give_up`. One of other shapes is dropped, and is an error.
  absl::StatusOr<std::vector<HostArray>> Pop(absl::Span<const ArrayShape> shapes,
                                             absl::FunctionRef<bool()> give_up);

 private:
  const char* const name_;
  std::mutex mutex_;
  std::deque<std::vector<HostArray>> values_;
  std::atomic<uint32_t> pushes_{0};
};

struct Feeds {
  Feed infeed{"infeed"};
  Feed outfeed{"outfeed"};
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_FEED_H_
