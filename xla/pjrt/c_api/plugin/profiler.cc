#include "xla/pjrt/c_api/plugin/profiler.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "base/wire.h"
#include "profiler/lib/profiler_session.h"
#include "xla/pjrt/c/pjrt_c_api_profiler_extension.h"
#include "xla/pjrt/c_api/plugin/errors.h"

struct PLUGIN_Profiler {
  profiler::ProfileOptions options;
  std::unique_ptr<profiler::ProfilerSession> session;
  std::string profile;  // A serialized XSpace, once it has stopped.
};

struct PLUGIN_Profiler_Error {
  absl::Status status;
};

namespace xla::c_api {
namespace {

using Error = PLUGIN_Profiler_Error;

// The numbers of fields in ProfileOptions.
constexpr int kHostTracerLevel = 2;
constexpr int kDeviceTracerLevel = 3;
constexpr int kVersion = 5;

Error* Create(PLUGIN_Profiler_Create_Args* args) {
  const auto fields = wire::Message::Parse({args->options, args->options_size});
  if (!fields) return new Error{absl::InvalidArgumentError("The profile's options are malformed")};
  args->profiler = new PLUGIN_Profiler;
  // Version 0 asks for the defaults. Python's calls are the host's to trace.
  if (fields->Integer(kVersion) != 0) {
    const auto level = [&](int field) { return std::clamp<int64_t>(fields->Integer(field), 0, 3); };
    args->profiler->options.host_tracer_level = level(kHostTracerLevel);
    args->profiler->options.device_tracer_level = level(kDeviceTracerLevel);
  }
  return nullptr;
}

Error* Start(PLUGIN_Profiler_Start_Args* args) {
  auto session = profiler::ProfilerSession::Create(args->profiler->options);
  if (!session.ok()) return new Error{session.status()};
  args->profiler->session = *std::move(session);
  return nullptr;
}

Error* Stop(PLUGIN_Profiler_Stop_Args* args) {
  if (const auto session = std::move(args->profiler->session)) {
    args->profiler->profile = session->Finish(profiler::ProfilerSession::Origin::kUnixEpoch);
  }
  return nullptr;
}

// Given no buffer, it lends its own, which is what XLA reads.
Error* CollectData(PLUGIN_Profiler_CollectData_Args* args) {
  std::string& profile = args->profiler->profile;
  args->buffer_size_in_bytes = profile.size();
  if (args->buffer == nullptr) {
    args->buffer = reinterpret_cast<uint8_t*>(profile.data());
  } else {
    std::memmove(args->buffer, profile.data(), profile.size());
  }
  return nullptr;
}

PLUGIN_Profiler_Api MakeProfilerApi() {
  // jaxlib 0.10 crashes on any other size. What follows `collect_data` is optional in later ones.
  PLUGIN_Profiler_Api api{offsetof(PLUGIN_Profiler_Api, consume)};
  api.error_destroy = [](auto* args) { delete args->error; };
  api.error_message = [](auto* args) {
    Expose(args->error->status.message(), args->message, args->message_size);
  };
  api.error_get_code = [](auto* args) -> Error* {
    args->code = static_cast<int>(args->error->status.code());
    return nullptr;
  };
  api.create = Create;
  api.destroy = [](auto* args) -> Error* {
    delete args->profiler;
    return nullptr;
  };
  api.start = Start;
  api.stop = Stop;
  api.collect_data = CollectData;
  return api;
}

}  // namespace

void AddProfilerExtension(PJRT_Api& api) {
  static PLUGIN_Profiler_Api functions = MakeProfilerApi();
  static PJRT_Profiler_Extension extension{
      {PJRT_Profiler_Extension_STRUCT_SIZE, PJRT_Extension_Type_Profiler, api.extension_start},
      &functions};
  api.extension_start = &extension.base;
}

}  // namespace xla::c_api
