#include "xla/pjrt/c_api/client/api.h"

#include <dlfcn.h>

#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "absl/strings/str_cat.h"

namespace xla::c_api {

absl::StatusOr<Api> Api::Load(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    return absl::NotFoundError(absl::StrCat("Cannot load the PJRT plugin: ", dlerror()));
  }
  const auto get = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* table = get == nullptr ? nullptr : get();
  if (table == nullptr) {
    return absl::InvalidArgumentError(path + " is not a PJRT plugin: it has no GetPjrtApi");
  }
  if (const int major = table->pjrt_api_version.major_version; major != PJRT_API_MAJOR) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " has major version ", major, " of the PJRT C API, but hlox has ", PJRT_API_MAJOR));
  }
  static std::mutex mutex;
  static auto& initialized = *new std::map<const PJRT_Api*, absl::Status>;
  const Api api(table);
  std::lock_guard lock(mutex);
  const auto [entry, is_new] = initialized.try_emplace(table);
  HLOX_PJRT_ARGS(Plugin_Initialize, args);
  if (is_new) entry->second = api.Call(&PJRT_Api::PJRT_Plugin_Initialize, args);
  if (!entry->second.ok()) return entry->second;
  return api;
}

absl::Status Api::Consume(PJRT_Error* error) const {
  if (error == nullptr) return absl::OkStatus();
  PJRT_Error_Message_Args message{PJRT_Error_Message_Args_STRUCT_SIZE, nullptr, error};
  table_->PJRT_Error_Message(&message);
  PJRT_Error_GetCode_Args code{PJRT_Error_GetCode_Args_STRUCT_SIZE, nullptr, error};
  const bool has_code = table_->PJRT_Error_GetCode(&code) == nullptr && code.code != 0;
  absl::Status status(static_cast<absl::StatusCode>(has_code ? code.code : PJRT_Error_Code_UNKNOWN),
                      {message.message, message.message_size});
  PJRT_Error_Destroy_Args destroy{PJRT_Error_Destroy_Args_STRUCT_SIZE, nullptr, error};
  table_->PJRT_Error_Destroy(&destroy);
  return status;
}

void Api::Destroy(PJRT_Event* event) const {
  HLOX_PJRT_ARGS(Event_Destroy, args);
  args.event = event;
  Call(&PJRT_Api::PJRT_Event_Destroy, args).IgnoreError();
}

void Api::WhenOver(PJRT_Event* event, std::function<void(absl::Status)> callback) const {
  if (event == nullptr) return callback(absl::OkStatus());
  using Waiter = std::pair<Api, std::function<void(absl::Status)>>;
  HLOX_PJRT_ARGS(Event_OnReady, args);
  args.event = event;
  args.user_arg = new Waiter(*this, std::move(callback));
  args.callback = [](PJRT_Error* error, void* user) {
    const std::unique_ptr<Waiter> waiter(static_cast<Waiter*>(user));
    waiter->second(waiter->first.Consume(error));
  };
  if (const absl::Status status = Call(&PJRT_Api::PJRT_Event_OnReady, args); !status.ok()) {
    std::unique_ptr<Waiter>(static_cast<Waiter*>(args.user_arg))->second(status);
  }
  Destroy(event);
}

absl::Status Api::Await(PJRT_Event* event, Interruption* interruption) const {
  const auto promise = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> outcome = promise->get_future();
  WhenOver(event, [promise](absl::Status status) { promise->set_value(std::move(status)); });
  while (outcome.wait_for(Interruption::kPollPeriod) != std::future_status::ready) {
    if (interruption != nullptr && interruption->Requested()) {
      return absl::CancelledError("The wait was interrupted");
    }
  }
  return outcome.get();
}

bool Api::IsOver(PJRT_Event* event) const {
  if (event == nullptr) return true;
  HLOX_PJRT_ARGS(Event_IsReady, args);
  args.event = event;
  const bool failed = !Call(&PJRT_Api::PJRT_Event_IsReady, args).ok();
  Destroy(event);
  return failed || args.is_ready;
}

}  // namespace xla::c_api
