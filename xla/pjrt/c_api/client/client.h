// A client over any library that exports GetPjrtApi.

#ifndef HLOX_XLA_PJRT_C_API_CLIENT_CLIENT_H_
#define HLOX_XLA_PJRT_C_API_CLIENT_CLIENT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "xla/pjrt/pjrt_client.h"

namespace xla::c_api {

// What they mean is up to the plugin.
using PluginOptions = std::map<std::string, std::variant<bool, int64_t, float, std::string>>;

// The client has the devices that this process can address. The plugin compiles its programs.
absl::StatusOr<std::unique_ptr<PjRtClient>> MakePluginClient(const std::string& path,
                                                             const PluginOptions& options);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_CLIENT_CLIENT_H_
