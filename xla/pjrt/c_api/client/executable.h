// A plugin's loaded executables, behind the runtime's interface.

#ifndef HLOX_XLA_PJRT_C_API_CLIENT_EXECUTABLE_H_
#define HLOX_XLA_PJRT_C_API_CLIENT_EXECUTABLE_H_

#include <memory>

#include "xla/pjrt/c_api/client/api.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::c_api {

// Takes over the handle. The client's devices must be PluginDevices.
absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> AdoptExecutable(Api api,
                                                                      PJRT_LoadedExecutable* handle,
                                                                      const PjRtClient& client);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_CLIENT_EXECUTABLE_H_
