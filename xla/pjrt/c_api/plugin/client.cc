// The client: how it is made, and its devices.

#include "xla/pjrt/cpu/client.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"
#include "xla/pjrt/c_api/plugin/waiting.h"
#include "xla/pjrt/distributed/world.h"
#include "xla/pjrt/gpu/client.h"

namespace xla::c_api {
namespace {

constexpr int64_t kMaxDevices = 4096;

// `for_gpu` is null for the CPU.
absl::StatusOr<std::unique_ptr<PjRtClient>> MakeClient(cpu::ClientOptions options,
                                                       gpu::ClientOptions* for_gpu,
                                                       int64_t processes) {
  distributed::World* world = processes > 1 ? distributed::World::Current() : nullptr;
  if (processes > 1 && (world == nullptr || world->size() != processes)) {
    return absl::FailedPreconditionError(
        absl::StrCat("For ", processes, " processes, start them with mpiexec -n ", processes));
  }
  ScopedGilRelease released;
  if (for_gpu != nullptr) {
    for_gpu->asynchronous = options.asynchronous;
    for_gpu->world = world;
    return gpu::MakeClient(*for_gpu, PythonSignals());
  }
  if (world == nullptr) return cpu::MakeClient(std::move(options));
  return cpu::MakeDistributedClient(std::move(options), *world, PythonSignals());
}

void ReadGpuOption(absl::string_view name, const PJRT_NamedValue& option,
                   gpu::ClientOptions& options) {
  if (name == "bfc" && option.type == PJRT_NamedValue_kBool) {
    options.allocator.bfc = option.bool_value;
  } else if (name == "preallocate" && option.type == PJRT_NamedValue_kBool) {
    options.allocator.preallocate = option.bool_value;
  } else if (name == "memory_fraction" && option.type == PJRT_NamedValue_kFloat) {
    options.allocator.memory_fraction = option.float_value;
  } else if (name == "only_card" && option.type == PJRT_NamedValue_kInt64 &&
             option.int64_value >= 0 && option.int64_value <= kMaxDevices) {
    options.only_card = option.int64_value;
  } else if (name == "visible_devices" && option.type == PJRT_NamedValue_kInt64List) {
    for (int64_t card : absl::MakeSpan(option.int64_array_value, option.value_size)) {
      options.visible_cards.push_back(std::clamp<int64_t>(card, -1, kMaxDevices));
    }
  }
}

// Reads the options `device_count`, `asynchronous`, `version`, `platform`, `num_nodes`, `gpu` and
// those of the GPU. Others are for other plugins.
absl::Status Create(PJRT_Client_Create_Args& args) {
  auto handle = std::make_unique<PJRT_Client>();
  handle->version = "hlox";
  cpu::ClientOptions options{"hlox"};
  gpu::ClientOptions gpu_options{"hlox_gpu"};
  bool on_gpu = false;
  int64_t processes = 1;
  for (const PJRT_NamedValue& option : absl::MakeSpan(args.create_options, args.num_options)) {
    const absl::string_view name(option.name, option.name_size);
    if (name == "device_count") {
      if (option.type != PJRT_NamedValue_kInt64 || option.int64_value < 1 ||
          option.int64_value > kMaxDevices) {
        return absl::InvalidArgumentError(
            absl::StrCat("device_count must be an integer from 1 to ", kMaxDevices));
      }
      options.device_count = option.int64_value;
    } else if (name == "asynchronous" && option.type == PJRT_NamedValue_kBool) {
      options.asynchronous = option.bool_value;
    } else if (name == "version" && option.type == PJRT_NamedValue_kString) {
      handle->version.assign(option.string_value, option.value_size);
    } else if (name == "platform" && option.type == PJRT_NamedValue_kString) {
      options.platform = gpu_options.platform = {option.string_value, option.value_size};
    } else if (name == "num_nodes" && option.type == PJRT_NamedValue_kInt64) {
      processes = option.int64_value;
    } else if (name == "gpu" && option.type == PJRT_NamedValue_kBool) {
      on_gpu = option.bool_value;
    } else {
      ReadGpuOption(name, option, gpu_options);
    }
  }
  HLOX_ASSIGN_OR_RETURN(auto client,
                        MakeClient(std::move(options), on_gpu ? &gpu_options : nullptr, processes));
  handle->client = std::move(client);
  handle->compiler = on_gpu ? "gpu" : "cpu";
  for (PjRtDevice* device : handle->client->devices()) {
    PJRT_Device& added = handle->own_devices.emplace_back(device, on_gpu);
    handle->devices.push_back(&added);
    if (!device->is_local()) continue;
    added.local_hardware_id = on_gpu ? gpu::AsGpu(device)->ordinal() : handle->local_devices.size();
    handle->local_devices.push_back(&added);
    handle->memories.insert(handle->memories.end(), added.memories.begin(), added.memories.end());
  }
  args.client = handle.release();
  return absl::OkStatus();
}

PJRT_Error* LookUp(const PJRT_Client& client, int id, bool is_hardware_id, PJRT_Device*& device) {
  const auto& devices = is_hardware_id ? client.local_devices : client.devices;
  for (size_t i = 0; i < devices.size(); ++i) {
    if (id != (is_hardware_id ? devices[i]->local_hardware_id : static_cast<int>(i))) continue;
    device = devices[i];
    return nullptr;
  }
  return ToError(absl::InvalidArgumentError(absl::StrCat("There is no device ", id)));
}

absl::Status DefaultDeviceAssignment(PJRT_Client_DefaultDeviceAssignment_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto devices, args.client->client->AssignDevices(
                                                {args.num_replicas, args.num_partitions}));
  if (args.default_assignment_size < devices.size()) {
    return absl::FailedPreconditionError("default_assignment is too short");
  }
  for (size_t i = 0; i < devices.size(); ++i) args.default_assignment[i] = devices[i]->id();
  return absl::OkStatus();
}

}  // namespace

void AddClientFunctions(PJRT_Api& api) {
  HLOX_GROWN_SLOT(api, PJRT_Client_Create, client) = Serve<Create>;
  HLOX_SLOT(api, PJRT_Client_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->client;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Client_PlatformName) = [](auto* args) {
    return Expose(args->client->client->platform_name(), args->platform_name,
                  args->platform_name_size);
  };
  HLOX_SLOT(api, PJRT_Client_PlatformVersion) = [](auto* args) {
    return Expose(args->client->version, args->platform_version, args->platform_version_size);
  };
  HLOX_SLOT(api, PJRT_Client_ProcessIndex) = [](auto* args) -> PJRT_Error* {
    args->process_index = args->client->client->host_id();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Client_Devices) = [](auto* args) -> PJRT_Error* {
    args->devices = args->client->devices.data();
    args->num_devices = args->client->devices.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Client_AddressableDevices) = [](auto* args) -> PJRT_Error* {
    args->addressable_devices = args->client->local_devices.data();
    args->num_addressable_devices = args->client->local_devices.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Client_AddressableMemories) = [](auto* args) -> PJRT_Error* {
    args->addressable_memories = args->client->memories.data();
    args->num_addressable_memories = args->client->memories.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Client_LookupDevice) = [](auto* args) {
    return LookUp(*args->client, args->id, false, args->device);
  };
  HLOX_SLOT(api, PJRT_Client_LookupAddressableDevice) = [](auto* args) {
    return LookUp(*args->client, args->local_hardware_id, true, args->addressable_device);
  };
  HLOX_SLOT(api, PJRT_Client_DefaultDeviceAssignment) = Serve<DefaultDeviceAssignment>;
}

}  // namespace xla::c_api
