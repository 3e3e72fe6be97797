#include "xla/pjrt/ffi/api.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/ffi/registry.h"
#include "xla/pjrt/ffi/tasks.h"

struct XLA_FFI_Error {
  absl::StatusCode code;  // The two enums have the same numbers.
  std::string message;
};

struct XLA_FFI_Future {
  std::mutex mutex;
  std::condition_variable changed;
  std::optional<absl::Status> status;
};

namespace xla::ffi {
namespace {

constexpr size_t kLargestAlignment = 64;

absl::Status Take(XLA_FFI_Error* error) {
  const std::unique_ptr<XLA_FFI_Error> owned(error);
  return owned ? absl::Status(owned->code, owned->message) : absl::OkStatus();
}

// It notifies under the lock, since the waiter frees the future.
XLA_FFI_Error* Settle(XLA_FFI_Future* future, absl::Status status) {
  std::lock_guard lock(future->mutex);
  future->status = std::move(status);
  future->changed.notify_all();
  return nullptr;
}

void AddErrorsAndFutures(XLA_FFI_Api& api) {
  api.XLA_FFI_Error_Create = [](auto* args) {
    return new XLA_FFI_Error{static_cast<absl::StatusCode>(args->errc),
                             args->message != nullptr ? args->message : ""};
  };
  api.XLA_FFI_Error_GetDetails = [](auto* args) {
    args->message = args->error->message.c_str();
    if (args->struct_size >= XLA_FFI_Error_GetDetails_Args_STRUCT_SIZE) {
      args->errc = static_cast<XLA_FFI_Error_Code>(args->error->code);
    }
  };
  api.XLA_FFI_Error_Destroy = [](auto* args) { delete args->error; };
  api.XLA_FFI_Future_Create = [](auto* args) -> XLA_FFI_Error* {
    args->future = new XLA_FFI_Future;
    return nullptr;
  };
  api.XLA_FFI_Future_SetAvailable = [](auto* args) {
    return Settle(args->future, absl::OkStatus());
  };
  api.XLA_FFI_Future_SetError = [](auto* args) { return Settle(args->future, Take(args->error)); };
}

State* StateOf(XLA_FFI_InvokeContext& context, XLA_FFI_ExecutionStage stage) {
  return static_cast<size_t>(stage) < context.states.size() ? context.states[stage] : nullptr;
}

XLA_FFI_Error* SetState(XLA_FFI_State_Set_Args* args) {
  State* const state = StateOf(*args->ctx, args->stage);
  if (state == nullptr || state->object != nullptr) {
    return ToError(absl::FailedPreconditionError("the stage cannot be given state now"));
  }
  const Deleter deleter = FindDeleter(args->type_id->type_id);
  if (deleter == nullptr) {
    return ToError(absl::FailedPreconditionError("the state's type has not been registered"));
  }
  *state = {args->type_id->type_id, std::shared_ptr<void>(args->state, deleter)};
  return nullptr;
}

XLA_FFI_Error* GetState(XLA_FFI_State_Get_Args* args) {
  const State* const state = StateOf(*args->ctx, args->stage);
  if (state == nullptr || state->object == nullptr || state->type_id != args->type_id->type_id) {
    return ToError(absl::NotFoundError("no earlier stage made state of this type"));
  }
  args->state = state->object.get();
  return nullptr;
}

XLA_FFI_Error* GetUserData(XLA_FFI_InvokeContext_Get_Args* args) {
  const UserData* const all = args->ctx->platform.replica.ffi.user_data.get();
  if (all == nullptr || all->count(args->type_id->type_id) == 0) {
    return ToError(absl::NotFoundError("the run was given no user data of this type"));
  }
  args->data = all->at(args->type_id->type_id);
  return nullptr;
}

void AddRegistriesAndState(XLA_FFI_Api& api) {
  api.XLA_FFI_Handler_Register = [](auto* args) -> XLA_FFI_Error* {
    RegisterHandlers({args->platform.ptr, args->platform.len}, {args->name.ptr, args->name.len},
                     {args->bundle.instantiate, args->bundle.prepare, args->bundle.initialize,
                      args->bundle.execute});
    return nullptr;
  };
  api.XLA_FFI_Type_Register = [](auto* args) -> XLA_FFI_Error* {
    args->type_id->type_id = RegisterType({args->name.ptr, args->name.len}, args->type_id->type_id,
                                          args->type_info ? args->type_info->deleter : nullptr);
    return nullptr;
  };
  api.XLA_FFI_State_Set = SetState;
  api.XLA_FFI_State_Get = GetState;
  api.XLA_FFI_InvokeContext_Get = GetUserData;
  api.XLA_FFI_InvokeContext_FindExtension = [](auto* args) -> XLA_FFI_Error* {
    args->extension = nullptr;
    return nullptr;
  };
  api.XLA_FFI_CustomOptions_Get = [](auto* args) -> XLA_FFI_Error* {
    static constexpr XLA_FFI_Attrs kNone{XLA_FFI_Attrs_STRUCT_SIZE};
    args->attrs = &kNone;
    return nullptr;
  };
}

XLA_FFI_Error* Allocate(XLA_FFI_DeviceMemory_Allocate_Args* args) {
  if (args->alignment > kLargestAlignment) {
    return ToError(absl::InvalidArgumentError(
        absl::StrCat("scratch memory is aligned to ", kLargestAlignment, " bytes at most")));
  }
  auto memory = args->ctx->platform.allocate(std::min<size_t>(args->size, INT64_MAX));
  if (!memory.ok()) return ToError(memory.status());
  std::lock_guard lock(args->ctx->mutex);
  args->data = args->ctx->allocations.emplace_back(*std::move(memory)).get();
  return nullptr;
}

XLA_FFI_Error* Free(XLA_FFI_DeviceMemory_Free_Args* args) {
  std::lock_guard lock(args->ctx->mutex);
  auto& all = args->ctx->allocations;
  const auto is_freed = [&](const auto& memory) { return memory.get() == args->data; };
  all.erase(std::remove_if(all.begin(), all.end(), is_freed), all.end());
  return nullptr;
}

void AddDevice(XLA_FFI_Api& api) {
  api.XLA_FFI_Stream_Get = [](auto* args) -> XLA_FFI_Error* {
    const std::optional<void*>& stream = args->ctx->platform.stream;
    if (!stream) return ToError(absl::UnimplementedError("only a GPU has a stream"));
    args->stream = *stream;
    return nullptr;
  };
  api.XLA_FFI_DeviceMemory_Allocate = Allocate;
  api.XLA_FFI_DeviceMemory_Free = Free;
  api.XLA_FFI_ThreadPool_Schedule = [](auto* args) -> XLA_FFI_Error* {
    ScheduleTask(args->task, args->data);
    return nullptr;
  };
  api.XLA_FFI_ThreadPool_NumThreads = [](auto* args) -> XLA_FFI_Error* {
    *args->num_threads = TaskThreadCount();
    return nullptr;
  };
  api.XLA_FFI_RunId_Get = [](auto* args) -> XLA_FFI_Error* {
    args->run_id = args->ctx->platform.replica.ffi.id;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](auto* args) -> XLA_FFI_Error* {
    args->device_ordinal = args->ctx->platform.replica.ffi.device_ordinal;
    return nullptr;
  };
  api.XLA_FFI_LogicalDeviceInfo_Get = [](auto* args) -> XLA_FFI_Error* {
    const Replica& replica = args->ctx->platform.replica;
    args->replica_id = replica.replica_id();
    args->partition_id = replica.partition_id();
    args->replica_count = replica.num_replicas;
    args->partition_count = replica.num_partitions;
    return nullptr;
  };
}

}  // namespace

const XLA_FFI_Api* Api() {
  static const XLA_FFI_Api table = [] {
    XLA_FFI_Api api{
        XLA_FFI_Api_STRUCT_SIZE,
        nullptr,
        {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR}};
    for (auto add : {AddErrorsAndFutures, AddRegistriesAndState, AddDevice}) add(api);
    return api;
  }();
  return &table;
}

XLA_FFI_Error* ToError(const absl::Status& status) {
  return status.ok() ? nullptr : new XLA_FFI_Error{status.code(), std::string(status.message())};
}

absl::Status Invoke(XLA_FFI_Handler* handler, XLA_FFI_CallFrame frame) {
  try {
    if (XLA_FFI_Error* error = handler(&frame)) return Take(error);
  } catch (const std::exception& exception) {
    return absl::UnknownError(absl::StrCat("it threw an exception: ", exception.what()));
  }
  if (frame.future == nullptr) return absl::OkStatus();
  const std::unique_ptr<XLA_FFI_Future> future(frame.future);
  std::unique_lock lock(future->mutex);
  future->changed.wait(lock, [&] { return future->status.has_value(); });
  return *future->status;
}

}  // namespace xla::ffi
