// What the C API's opaque pointers point to, and the groups of functions that take them.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_HANDLES_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_HANDLES_H_

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla/pjrt/pjrt_client.h"

namespace xla::c_api {

// Every kind is the same memory. They exist so that programs that offload to the host still run.
inline constexpr absl::string_view kMemoryKinds[] = {"device", "pinned_host", "unpinned_host"};

// The place of a kind in that list. An unknown one is the device's own.
inline int MemoryKindNumber(absl::string_view kind) {
  const auto found = std::find(std::begin(kMemoryKinds), std::end(kMemoryKinds), kind);
  return found == std::end(kMemoryKinds) ? 0 : found - kMemoryKinds;
}

struct Memory : PJRT_Memory {
  PJRT_Device* device = nullptr;
  int kind = 0;
  std::string description;
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<void>> user_data;
};

// Byte strings as the C API lists them: an array of pointers, and one of sizes.
struct StringList {
  void Add(absl::string_view text) {
    data.push_back(texts.emplace_back(text).data());
    sizes.push_back(text.size());
  }

  std::deque<std::string> texts;
  std::vector<const char*> data;
  std::vector<size_t> sizes;
};

}  // namespace xla::c_api

struct PJRT_DeviceDescription {
  int id;
  int process_index;
  std::string kind;
  std::string short_name;
  std::string long_name;
};

struct PJRT_Device {
  PJRT_Device(xla::PjRtDevice* device, bool on_gpu);

  xla::PjRtDevice* device;
  int local_hardware_id = -1;  // CUDA's number for a GPU, or else its place among the local ones.
  PJRT_DeviceDescription description;
  xla::c_api::Memory own_memories[std::size(xla::c_api::kMemoryKinds)];
  std::vector<PJRT_Memory*> memories;  // The first is the default.
};

struct PJRT_Client {
  std::unique_ptr<xla::PjRtClient> client;
  std::string version;
  std::string compiler;  // "cpu" or "gpu".
  std::deque<PJRT_Device> own_devices;
  std::vector<PJRT_Device*> devices;  // By id.
  std::vector<PJRT_Device*> local_devices;
  std::vector<PJRT_Memory*> memories;  // Of the local devices.
};

struct PJRT_Buffer {
  PJRT_Buffer(std::unique_ptr<xla::PjRtBuffer> buffer, PJRT_Memory* memory)
      : buffer(std::move(buffer)), memory(static_cast<xla::c_api::Memory*>(memory)) {}

  const std::unique_ptr<xla::PjRtBuffer> buffer;
  xla::c_api::Memory* const memory;
  std::mutex mutex;
  int external_references = 0;
  std::shared_ptr<void> contents;  // Held while there are external references.
};

// It owns the answers that have been given about it.
struct PJRT_Executable {
  explicit PJRT_Executable(std::shared_ptr<xla::PjRtLoadedExecutable> loaded,
                           std::shared_ptr<xla::Executable> compiled);

  const std::shared_ptr<xla::PjRtLoadedExecutable> loaded;
  const std::shared_ptr<xla::Executable> compiled;
  std::vector<PJRT_Buffer_Type> output_types;
  std::vector<int64_t> output_dimensions;
  std::vector<size_t> output_ranks;
  xla::c_api::StringList parameter_memories;
  xla::c_api::StringList output_memories;

  // Computing an answer may take Python's lock, so it is done outside the mutex.
  template <typename T>
  T& Keep(T answer) {
    const auto kept = std::make_shared<T>(std::move(answer));
    std::lock_guard lock(mutex);
    answers.push_back(kept);
    return *kept;
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<void>> answers;
};

struct PJRT_ExecuteContext {
  const std::shared_ptr<xla::ffi::UserData> user_data = std::make_shared<xla::ffi::UserData>();
};

struct PJRT_LoadedExecutable {
  struct Program {
    std::shared_ptr<xla::PjRtLoadedExecutable> loaded;
    std::shared_ptr<xla::Executable> compiled;
  };

  // An error once it has been deleted.
  absl::StatusOr<std::shared_ptr<const Program>> Get() const {
    if (auto held = std::atomic_load(&program)) return held;
    return absl::InvalidArgumentError("The executable has been deleted");
  }

  std::shared_ptr<const Program> program;
  std::vector<PJRT_Device*> devices;  // The local ones.
  std::vector<PJRT_LogicalDeviceIds> logical_ids;
};

namespace xla::c_api {

void AddBufferFunctions(PJRT_Api& api);
void AddClientFunctions(PJRT_Api& api);
void AddDeviceFunctions(PJRT_Api& api);
void AddExecutableFunctions(PJRT_Api& api);
void AddExtensions(PJRT_Api& api);
void AddFfiExtension(PJRT_Api& api);
void AddLoadedExecutableFunctions(PJRT_Api& api);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_HANDLES_H_
