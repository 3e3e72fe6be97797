// The library's one export: the table of the PJRT C API.

#include <cstring>

#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/events.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/profiler.h"
#include "xla/pjrt/c_api/plugin/slots.h"

namespace xla::c_api {
namespace {

// Callers serialize programs for this version of StableHLO, or for their own if it is older. It is
// their jaxlib that reads them back, so the newest is always right.
constexpr int64_t kStableHloVersion[] = {99, 0, 0};

PJRT_Error* Attributes(PJRT_Plugin_Attributes_Args* args) {
  static const PJRT_NamedValue version = [] {
    PJRT_NamedValue value{PJRT_NamedValue_STRUCT_SIZE};
    Expose("stablehlo_current_version", value.name, value.name_size);
    value.type = PJRT_NamedValue_kInt64List;
    value.int64_array_value = kStableHloVersion;
    value.value_size = std::size(kStableHloVersion);
    return value;
  }();
  args->attributes = &version;
  args->num_attributes = 1;
  return nullptr;
}

PJRT_Error* Unimplemented(void*) {
  return ToError(absl::UnimplementedError("hlox lacks this function of the PJRT C API"));
}

PJRT_Api MakeApi() {
  PJRT_Api api{PJRT_Api_STRUCT_SIZE,
               nullptr,
               {PJRT_Api_Version_STRUCT_SIZE, nullptr, PJRT_API_MAJOR, PJRT_API_MINOR}};
  // Callers don't check for null. The rest of the struct is functions that take one pointer.
  const auto filler = &Unimplemented;
  for (size_t at = offsetof(PJRT_Api, PJRT_Error_Destroy); at < sizeof(api); at += sizeof(filler)) {
    std::memcpy(reinterpret_cast<char*>(&api) + at, &filler, sizeof(filler));
  }
  HLOX_SLOT(api, PJRT_Plugin_Initialize) = [](auto*) -> PJRT_Error* { return nullptr; };
  HLOX_SLOT(api, PJRT_Plugin_Attributes) = Attributes;
  for (auto add : {AddErrorFunctions, AddEventFunctions, AddClientFunctions, AddDeviceFunctions,
                   AddBufferFunctions, AddExecutableFunctions, AddLoadedExecutableFunctions,
                   AddExtensions, AddFfiExtension}) {
    add(api);
  }
  AddProfilerExtension(api);
  return api;
}

}  // namespace
}  // namespace xla::c_api

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  static const PJRT_Api api = xla::c_api::MakeApi();
  return &api;
}
