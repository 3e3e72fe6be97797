// Events: a status that is known now, or will be.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_EVENTS_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_EVENTS_H_

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::c_api {

// A status that is set once, by any thread.
class Outcome {
 public:
  void Set(const absl::Status& status);
  bool IsSet();
  absl::Status Await();
  void WhenSet(std::function<void(const absl::Status&)> callback);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<absl::Status> status_;
  std::vector<std::function<void(const absl::Status&)>> callbacks_;
};

}  // namespace xla::c_api

// Most events are over when they are made, and those need no Outcome.
struct PJRT_Event {
  absl::Status status;
  std::shared_ptr<xla::c_api::Outcome> pending;
};

namespace xla::c_api {

// An event that is over when the buffer has been computed.
PJRT_Event* ReadyEvent(PjRtBuffer& buffer);

void AddEventFunctions(PJRT_Api& api);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_EVENTS_H_
