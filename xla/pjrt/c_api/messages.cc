#include "xla/pjrt/c_api/messages.h"

#include <algorithm>
#include <climits>

#include "base/wire.h"

namespace xla::c_api {
namespace {

// The numbers of fields, by message.
enum CompileOptionsProto { kBuildOptions = 3, kOverrides = 7 };
enum MapEntry { kKey = 1, kValue = 2 };
enum OptionOverrideProto { kString = 1, kBool = 2, kInteger = 3 };
enum ExecutableBuildOptionsProto {
  kDeviceOrdinal = 1,
  kDebugOptions = 3,
  kNumReplicas = 4,
  kNumPartitions = 5,
  kDeviceAssignment = 9,
};
enum DebugOptions { kOptimizationLevel = 31, kFlushSubnormals = 493 };
enum DeviceAssignmentProto { kReplicaCount = 1, kComputationCount = 2, kComputationDevices = 3 };
enum ComputationDevice { kReplicaDeviceIds = 1 };
enum HloModuleProto { kHostProgramShape = 4 };
enum HloModuleProtoWithConfig { kModule = 1, kConfig = 2 };
enum HloModuleConfigProto { kEntryLayout = 1, kConfigReplicas = 4, kConfigPartitions = 5 };

int ToCount(int64_t field) { return field == 0 ? 1 : std::clamp<int64_t>(field, -1, INT_MAX); }

// No option that hlox acts on is a double, so those are left empty.
std::string OverrideAsText(const wire::Message& value) {
  if (!value.RepeatedIntegers(kBool).empty()) return value.Integer(kBool) != 0 ? "true" : "false";
  if (!value.RepeatedIntegers(kInteger).empty()) return std::to_string(value.Integer(kInteger));
  return std::string(value.Bytes(kString));
}

}  // namespace

absl::StatusOr<CompileOptions> ParseCompileOptions(absl::string_view bytes) {
  const absl::Status malformed = absl::InvalidArgumentError("Malformed CompileOptionsProto");
  const auto all = wire::Message::Parse(bytes);
  const auto build = all ? wire::Message::Parse(all->Bytes(kBuildOptions)) : std::nullopt;
  const auto assignment =
      build ? wire::Message::Parse(build->Bytes(kDeviceAssignment)) : std::nullopt;
  const auto debug = build ? wire::Message::Parse(build->Bytes(kDebugOptions)) : std::nullopt;
  if (!assignment || !debug) return malformed;

  CompileOptions options;
  options.num_replicas = ToCount(build->Integer(kNumReplicas));
  options.num_partitions = ToCount(build->Integer(kNumPartitions));
  for (int64_t level : debug->RepeatedIntegers(kOptimizationLevel))
    options.optimization_level = level;
  for (int64_t flushes : debug->RepeatedIntegers(kFlushSubnormals))
    options.keep_subnormals = !flushes;
  std::vector<std::vector<int64_t>> partitions;
  for (absl::string_view partition : assignment->RepeatedBytes(kComputationDevices)) {
    const auto devices = wire::Message::Parse(partition);
    if (!devices) return malformed;
    partitions.push_back(devices->RepeatedIntegers(kReplicaDeviceIds));
    if (partitions.back().size() != partitions.front().size()) return malformed;
  }
  for (size_t replica = 0; !partitions.empty() && replica < partitions[0].size(); ++replica) {
    for (const auto& devices : partitions) options.device_ids.push_back(devices[replica]);
  }
  if (partitions.empty() && build->Integer(kDeviceOrdinal) > 0) {
    options.device_ids.push_back(build->Integer(kDeviceOrdinal));
  }
  for (absl::string_view bytes : all->RepeatedBytes(kOverrides)) {
    const auto entry = wire::Message::Parse(bytes);
    const auto value = entry ? wire::Message::Parse(entry->Bytes(kValue)) : std::nullopt;
    if (!value) return malformed;
    options.overrides[std::string(entry->Bytes(kKey))] = OverrideAsText(*value);
  }
  return options;
}

std::string SerializeCompileOptions(const CompileOptions& options) {
  std::string build, all;
  wire::WriteInteger(build, kDeviceOrdinal, -1);
  wire::WriteInteger(build, kNumReplicas, options.num_replicas);
  wire::WriteInteger(build, kNumPartitions, options.num_partitions);
  if (!options.device_ids.empty()) {
    wire::WriteBytes(build, kDeviceAssignment, SerializeDeviceAssignment(options));
  }
  wire::WriteBytes(all, kBuildOptions, build);
  return all;
}

std::string SerializeDeviceAssignment(const CompileOptions& options) {
  std::string bytes;
  wire::WriteInteger(bytes, kReplicaCount, options.num_replicas);
  wire::WriteInteger(bytes, kComputationCount, options.num_partitions);
  for (int partition = 0; partition < options.num_partitions; ++partition) {
    std::string devices;
    for (size_t i = partition; i < options.device_ids.size(); i += options.num_partitions) {
      wire::WriteInteger(devices, kReplicaDeviceIds, options.device_ids[i]);
    }
    wire::WriteBytes(bytes, kComputationDevices, devices);
  }
  return bytes;
}

std::string AddModuleConfig(absl::string_view module, const CompileOptions& options) {
  const auto fields = wire::Message::Parse(module);
  std::string config, both;
  wire::WriteBytes(config, kEntryLayout, fields ? fields->Bytes(kHostProgramShape) : "");
  wire::WriteInteger(config, kConfigReplicas, options.num_replicas);
  wire::WriteInteger(config, kConfigPartitions, options.num_partitions);
  wire::WriteBytes(both, kModule, module);
  wire::WriteBytes(both, kConfig, config);
  return both;
}

absl::string_view RemoveModuleConfig(absl::string_view module_with_config) {
  const auto fields = wire::Message::Parse(module_with_config);
  return fields ? fields->Bytes(kModule) : "";
}

}  // namespace xla::c_api
