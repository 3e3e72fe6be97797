// The protos that cross the C API, to and from the runtime's own types.

#ifndef HLOX_XLA_PJRT_C_API_MESSAGES_H_
#define HLOX_XLA_PJRT_C_API_MESSAGES_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "xla/service/compiler.h"

namespace xla::c_api {

// CompileOptionsProto. The replicas, partitions and devices go both ways; the rest are only read.
absl::StatusOr<CompileOptions> ParseCompileOptions(absl::string_view bytes);
std::string SerializeCompileOptions(const CompileOptions& options);

// DeviceAssignmentProto, of options that name their devices.
std::string SerializeDeviceAssignment(const CompileOptions& options);

// Between HloModuleProto and HloModuleProtoWithConfig.
std::string AddModuleConfig(absl::string_view module, const CompileOptions& options);
absl::string_view RemoveModuleConfig(absl::string_view module_with_config);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_MESSAGES_H_
