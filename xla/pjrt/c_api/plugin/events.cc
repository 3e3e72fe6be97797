#include "xla/pjrt/c_api/plugin/events.h"

#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/slots.h"

namespace xla::c_api {

void Outcome::Set(const absl::Status& status) {
  std::unique_lock lock(mutex_);
  status_ = status;
  const auto callbacks = std::move(callbacks_);
  lock.unlock();
  changed_.notify_all();
  for (const auto& callback : callbacks) callback(status);
}

bool Outcome::IsSet() {
  std::lock_guard lock(mutex_);
  return status_.has_value();
}

absl::Status Outcome::Await() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return status_.has_value(); });
  return *status_;
}

void Outcome::WhenSet(std::function<void(const absl::Status&)> callback) {
  std::unique_lock lock(mutex_);
  if (!status_) return callbacks_.push_back(std::move(callback));
  lock.unlock();
  callback(*status_);
}

PJRT_Event* ReadyEvent(PjRtBuffer& buffer) {
  if (buffer.IsReady()) return new PJRT_Event{buffer.BlockHostUntilReady(nullptr), nullptr};
  auto outcome = std::make_shared<Outcome>();
  buffer.OnReady([outcome](absl::Status status) { outcome->Set(status); });
  return new PJRT_Event{absl::OkStatus(), std::move(outcome)};
}

namespace {

PJRT_Error* Await(const PJRT_Event& event) {
  return ToError(event.pending ? event.pending->Await() : event.status);
}

PJRT_Error* OnReady(PJRT_Event_OnReady_Args* args) {
  const auto notify = [callback = args->callback, user = args->user_arg](const absl::Status& s) {
    callback(ToError(s), user);
  };
  // The callback may destroy the event.
  if (const std::shared_ptr<Outcome> pending = args->event->pending) {
    pending->WhenSet(notify);
  } else {
    notify(args->event->status);
  }
  return nullptr;
}

}  // namespace

void AddEventFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_Event_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->event;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Event_IsReady) = [](auto* args) -> PJRT_Error* {
    args->is_ready = !args->event->pending || args->event->pending->IsSet();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Event_Error) = [](auto* args) { return Await(*args->event); };
  HLOX_SLOT(api, PJRT_Event_Await) = [](auto* args) { return Await(*args->event); };
  HLOX_SLOT(api, PJRT_Event_OnReady) = OnReady;
}

}  // namespace xla::c_api
