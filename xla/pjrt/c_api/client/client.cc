#include "xla/pjrt/c_api/client/client.h"

#include <deque>

#include "base/status_macros.h"
#include "xla/pjrt/c_api/client/api.h"
#include "xla/pjrt/c_api/client/buffer.h"
#include "xla/pjrt/c_api/client/executable.h"
#include "xla/pjrt/c_api/element_types.h"
#include "xla/pjrt/c_api/messages.h"

namespace xla::c_api {
namespace {

using Loaded = absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>>;

class PluginClient final : public PjRtClient {
 public:
  PluginClient(Api api, PJRT_Client* handle) : api_(api), handle_(handle) {}
  ~PluginClient() override {
    HLOX_PJRT_ARGS(Client_Destroy, args);
    Ask(&PJRT_Api::PJRT_Client_Destroy, args).IgnoreError();
  }

  absl::Status ReadProperties();

  const std::string& platform_name() const override { return platform_; }
  absl::Span<PjRtDevice* const> devices() const override { return devices_; }

  absl::StatusOr<std::unique_ptr<PjRtBuffer>> BufferFromHostBuffer(
      const void* data, PrimitiveType type, const Dimensions& dimensions,
      const Dimensions& byte_strides, std::shared_ptr<void> owner, PjRtDevice* device) override;

  Loaded Load(std::shared_ptr<Executable>) override {
    return absl::InvalidArgumentError("A plugin runs only the programs that it has compiled");
  }
  Loaded Compile(const HloModule& module, const CompileOptions& options) override;
  Loaded DeserializeExecutable(absl::string_view stored) override;

 private:
  template <typename Args>
  absl::Status Ask(PJRT_Error* (*PJRT_Api::*function)(Args*), Args& args) const {
    args.client = handle_;
    return api_.Call(function, args);
  }

  absl::Status AddDevice(PJRT_Device* handle);

  const Api api_;
  PJRT_Client* const handle_;
  std::string platform_;
  std::deque<PluginDevice> owned_devices_;
  std::vector<PjRtDevice*> devices_;
};

absl::Status PluginClient::ReadProperties() {
  HLOX_PJRT_ARGS(Client_PlatformName, name);
  HLOX_PJRT_ARGS(Client_AddressableDevices, devices);
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Client_PlatformName, name));
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Client_AddressableDevices, devices));
  platform_.assign(name.platform_name, name.platform_name_size);
  if (devices.num_addressable_devices == 0) {
    return absl::NotFoundError("The plugin " + platform_ + " found no devices");
  }
  for (size_t i = 0; i < devices.num_addressable_devices; ++i) {
    HLOX_RETURN_IF_ERROR(AddDevice(devices.addressable_devices[i]));
  }
  return absl::OkStatus();
}

absl::Status PluginClient::AddDevice(PJRT_Device* handle) {
  HLOX_PJRT_ARGS(Device_GetDescription, description);
  description.device = handle;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_Device_GetDescription, description));
  HLOX_PJRT_ARGS(DeviceDescription_Id, id);
  HLOX_PJRT_ARGS(DeviceDescription_Kind, kind);
  id.device_description = kind.device_description = description.device_description;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_DeviceDescription_Id, id));
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_DeviceDescription_Kind, kind));
  devices_.push_back(&owned_devices_.emplace_back(
      this, handle, devices_.size(), id.id, std::string(kind.device_kind, kind.device_kind_size)));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<PjRtBuffer>> PluginClient::BufferFromHostBuffer(
    const void* data, PrimitiveType type, const Dimensions& dimensions,
    const Dimensions& byte_strides, std::shared_ptr<void> owner, PjRtDevice* device) {
  if (device->client() != this) {
    return absl::InvalidArgumentError("Cannot copy a value to a device of another client");
  }
  HLOX_PJRT_ARGS(Client_BufferFromHostBuffer, args);
  args.data = data;
  args.type = ToBufferType(type);
  args.dims = dimensions.data();
  args.num_dims = dimensions.size();
  args.byte_strides = byte_strides.data();
  args.num_byte_strides = byte_strides.size();
  args.host_buffer_semantics = owner ? PJRT_HostBufferSemantics_kImmutableZeroCopy
                                     : PJRT_HostBufferSemantics_kImmutableOnlyDuringCall;
  args.device = static_cast<PluginDevice*>(device)->handle();
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Client_BufferFromHostBuffer, args));
  api_.WhenOver(args.done_with_host_buffer, [owner = std::move(owner)](absl::Status) {});
  return PluginBuffer::Adopt(api_, args.buffer, device);
}

Loaded PluginClient::Compile(const HloModule& module, const CompileOptions& options) {
  HLOX_ASSIGN_OR_RETURN(const auto assigned, AssignDevices(options));
  CompileOptions theirs = options;
  theirs.device_ids.clear();
  for (PjRtDevice* device : assigned) {
    theirs.device_ids.push_back(static_cast<PluginDevice*>(device)->plugin_id());
  }
  const std::string serialized = SerializeCompileOptions(theirs);
  std::string code(module.serialized_proto());
  constexpr absl::string_view kFormat = "hlo";
  const PJRT_Program program{PJRT_Program_STRUCT_SIZE, nullptr,       code.data(), code.size(),
                             kFormat.data(),           kFormat.size()};
  HLOX_PJRT_ARGS(Client_Compile, args);
  args.program = &program;
  args.compile_options = serialized.data();
  args.compile_options_size = serialized.size();
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Client_Compile, args));
  return AdoptExecutable(api_, args.executable, *this);
}

Loaded PluginClient::DeserializeExecutable(absl::string_view stored) {
  HLOX_PJRT_ARGS(Executable_DeserializeAndLoad, args);
  args.serialized_executable = stored.data();
  args.serialized_executable_size = stored.size();
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_DeserializeAndLoad, args));
  return AdoptExecutable(api_, args.loaded_executable, *this);
}

PJRT_NamedValue ToNamedValue(const PluginOptions::value_type& option) {
  const auto& [name, value] = option;
  PJRT_NamedValue named{PJRT_NamedValue_STRUCT_SIZE, nullptr, name.data(), name.size()};
  named.value_size = 1;
  if (const auto* flag = std::get_if<bool>(&value)) {
    named.type = PJRT_NamedValue_kBool;
    named.bool_value = *flag;
  } else if (const auto* integer = std::get_if<int64_t>(&value)) {
    named.type = PJRT_NamedValue_kInt64;
    named.int64_value = *integer;
  } else if (const auto* real = std::get_if<float>(&value)) {
    named.type = PJRT_NamedValue_kFloat;
    named.float_value = *real;
  } else {
    named.type = PJRT_NamedValue_kString;
    named.string_value = std::get<std::string>(value).data();
    named.value_size = std::get<std::string>(value).size();
  }
  return named;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PjRtClient>> MakePluginClient(const std::string& path,
                                                             const PluginOptions& options) {
  HLOX_ASSIGN_OR_RETURN(const Api api, Api::Load(path));
  std::vector<PJRT_NamedValue> named;
  for (const auto& option : options) named.push_back(ToNamedValue(option));
  HLOX_PJRT_ARGS(Client_Create, args);
  args.create_options = named.data();
  args.num_options = named.size();
  HLOX_RETURN_IF_ERROR(api.Call(&PJRT_Api::PJRT_Client_Create, args));
  auto client = std::make_unique<PluginClient>(api, args.client);
  HLOX_RETURN_IF_ERROR(client->ReadProperties());
  return client;
}

}  // namespace xla::c_api
