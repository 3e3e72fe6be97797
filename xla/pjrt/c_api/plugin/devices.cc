// Devices, their descriptions and their memories.

#include "absl/strings/str_cat.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"
#include "xla/pjrt/common/allocator.h"
#include "xla/pjrt/gpu/client.h"

namespace xla::c_api {
namespace {

Memory& AsMemory(PJRT_Memory* memory) { return *static_cast<Memory*>(memory); }

void* GetUserData(PJRT_Memory* handle, const void* key) {
  Memory& memory = AsMemory(handle);
  std::lock_guard lock(memory.mutex);
  const auto found = memory.user_data.find(key);
  return found == memory.user_data.end() ? nullptr : found->second.get();
}

void SetUserData(PJRT_Memory* handle, const void* key, void* data, void (*destroy)(void*)) {
  std::shared_ptr<void> owned(data, destroy != nullptr ? destroy : +[](void*) {});
  Memory& memory = AsMemory(handle);
  std::lock_guard lock(memory.mutex);
  memory.user_data[key].swap(owned);
}

constexpr PJRT_Memory_FunctionTable kMemoryFunctions = {PJRT_Memory_FunctionTable_STRUCT_SIZE,
                                                        nullptr, PJRT_Memory_STRUCT_SIZE,
                                                        GetUserData, SetUserData};

template <typename Stats>
void Report(const Stats& stats, PJRT_Device_MemoryStats_Args* args) {
  *args = {args->struct_size, args->extension_start, args->device};
  args->bytes_in_use = stats.bytes_in_use;
  args->peak_bytes_in_use = stats.peak_bytes_in_use;
  args->num_allocs = stats.num_allocs;
  args->peak_bytes_in_use_is_set = args->num_allocs_is_set = true;
}

// All CPU devices share one allocator.
PJRT_Error* MemoryStats(PJRT_Device_MemoryStats_Args* args) {
  if (gpu::Device* card = gpu::AsGpu(args->device->device)) {
    const gpu::MemoryStats stats = card->Stats(/*reset_peak=*/false);
    Report(stats, args);
    args->bytes_limit = stats.bytes_limit;
    args->bytes_limit_is_set = true;
  } else {
    Report(Allocator::Default().stats(), args);
  }
  return nullptr;
}

void AddDescriptionFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_DeviceDescription_Id) = [](auto* args) -> PJRT_Error* {
    args->id = args->device_description->id;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_DeviceDescription_ProcessIndex) = [](auto* args) -> PJRT_Error* {
    args->process_index = args->device_description->process_index;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_DeviceDescription_Attributes) = [](auto* args) -> PJRT_Error* {
    args->attributes = nullptr;
    args->num_attributes = 0;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_DeviceDescription_Kind) = [](auto* args) {
    return Expose(args->device_description->kind, args->device_kind, args->device_kind_size);
  };
  HLOX_SLOT(api, PJRT_DeviceDescription_DebugString) = [](auto* args) {
    return Expose(args->device_description->short_name, args->debug_string,
                  args->debug_string_size);
  };
  HLOX_SLOT(api, PJRT_DeviceDescription_ToString) = [](auto* args) {
    return Expose(args->device_description->long_name, args->to_string, args->to_string_size);
  };
}

void AddMemoryFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_Memory_Id) = [](auto* args) -> PJRT_Error* {
    const Memory& memory = AsMemory(args->memory);
    args->id = memory.device->description.id * std::size(kMemoryKinds) + memory.kind;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Memory_Kind) = [](auto* args) {
    return Expose(kMemoryKinds[AsMemory(args->memory).kind], args->kind, args->kind_size);
  };
  HLOX_SLOT(api, PJRT_Memory_Kind_Id) = [](auto* args) -> PJRT_Error* {
    args->kind_id = AsMemory(args->memory).kind;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Memory_DebugString) = [](auto* args) {
    return Expose(AsMemory(args->memory).description, args->debug_string, args->debug_string_size);
  };
  HLOX_SLOT(api, PJRT_Memory_ToString) = [](auto* args) {
    return Expose(AsMemory(args->memory).description, args->to_string, args->to_string_size);
  };
  HLOX_SLOT(api, PJRT_Memory_AddressableByDevices) = [](auto* args) -> PJRT_Error* {
    args->devices = &AsMemory(args->memory).device;
    args->num_devices = 1;
    return nullptr;
  };
}

}  // namespace

void AddDeviceFunctions(PJRT_Api& api) {
  AddDescriptionFunctions(api);
  AddMemoryFunctions(api);
  HLOX_SLOT(api, PJRT_Device_GetDescription) = [](auto* args) -> PJRT_Error* {
    args->device_description = &args->device->description;
    return nullptr;
  };
  HLOX_GROWN_SLOT(api, PJRT_Device_GetAttributes, num_attributes) = [](auto* args) -> PJRT_Error* {
    args->attributes = nullptr;
    args->num_attributes = 0;
    args->device_attributes = nullptr;
    args->attributes_deleter = [](PJRT_Device_Attributes*) {};
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Device_IsAddressable) = [](auto* args) -> PJRT_Error* {
    args->is_addressable = args->device->device->is_local();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Device_LocalHardwareId) = [](auto* args) -> PJRT_Error* {
    args->local_hardware_id = args->device->local_hardware_id;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Device_AddressableMemories) = [](auto* args) -> PJRT_Error* {
    args->memories = args->device->memories.data();
    args->num_memories = args->device->memories.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Device_DefaultMemory) = [](auto* args) -> PJRT_Error* {
    args->memory = args->device->memories.front();
    return nullptr;
  };
  HLOX_GROWN_SLOT(api, PJRT_Device_MemoryStats, bytes_in_use) = MemoryStats;
  HLOX_SLOT(api, PJRT_Device_ClearMemoryStats) = [](auto* args) -> PJRT_Error* {
    gpu::Device* card = gpu::AsGpu(args->device->device);
    card != nullptr ? void(card->Stats(/*reset_peak=*/true)) : Allocator::Default().ResetPeak();
    return nullptr;
  };
}

}  // namespace xla::c_api

PJRT_Device::PJRT_Device(xla::PjRtDevice* device, bool on_gpu)
    : device(device),
      description{device->id(), device->host_id(), device->device_kind(),
                  absl::StrCat(device->client()->platform_name(), ":", device->id()),
                  absl::StrCat(on_gpu ? "HloxGpu" : "Hlox", "Device(id=", device->id(), ")")} {
  for (xla::c_api::Memory& memory : own_memories) {
    memory.vtable = &xla::c_api::kMemoryFunctions;
    memory.device = this;
    memory.kind = memories.size();
    memory.description =
        absl::StrCat(description.short_name, "/", xla::c_api::kMemoryKinds[memory.kind]);
    memories.push_back(&memory);
  }
}
