#include "xla/pjrt/c_api/client/executable.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/c_api/client/buffer.h"
#include "xla/pjrt/c_api/messages.h"

namespace xla::c_api {
namespace {

class PluginExecutable final : public PjRtLoadedExecutable {
 public:
  PluginExecutable(Api api, PJRT_LoadedExecutable* loaded) : api_(api), loaded_(loaded) {}
  ~PluginExecutable() override;

  absl::Status ReadProperties();
  absl::Status ReadDevices(const PjRtClient& client);

  int num_replicas() const override { return num_replicas_; }
  int num_partitions() const override { return num_partitions_; }
  absl::string_view name() const override { return name_; }
  absl::Span<PjRtDevice* const> devices() const override { return devices_; }

  int64_t SizeOfGeneratedCodeInBytes() const override {
    HLOX_PJRT_ARGS(Executable_SizeOfGeneratedCodeInBytes, args);
    const bool known = Ask(&PJRT_Api::PJRT_Executable_SizeOfGeneratedCodeInBytes, args).ok();
    return known ? args.size_in_bytes : 0;
  }

  absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> GetHloModules() const override;
  absl::StatusOr<CompiledMemoryStats> GetCompiledMemoryStats() const override;
  absl::StatusOr<std::string> SerializeExecutable() const override;
  absl::StatusOr<std::string> FingerprintExecutable() const override;

  absl::StatusOr<PjRtBuffers> Execute(absl::Span<PjRtBuffer* const> arguments,
                                      const ExecutableRunOptions& options) override {
    const std::vector<PjRtBuffer*> list(arguments.begin(), arguments.end());
    HLOX_ASSIGN_OR_RETURN(auto outputs, ExecuteOnLocalDevices({&list, 1}, options));
    return std::move(outputs.front());
  }
  absl::StatusOr<std::vector<PjRtBuffers>> ExecuteOnLocalDevices(
      absl::Span<const std::vector<PjRtBuffer*>> arguments,
      const ExecutableRunOptions& options) override;

 private:
  template <typename Args>
  absl::Status Ask(PJRT_Error* (*PJRT_Api::*function)(Args*), Args& args) const {
    args.executable = executable_;
    return api_.Call(function, args);
  }

  absl::StatusOr<std::vector<PJRT_Buffer*>> Handles(
      absl::Span<const std::vector<PjRtBuffer*>> arguments) const;

  const Api api_;
  PJRT_LoadedExecutable* const loaded_;
  PJRT_Executable* executable_ = nullptr;
  std::string name_;
  int num_replicas_ = 1;
  int num_partitions_ = 1;
  size_t num_outputs_ = 0;
  std::vector<PjRtDevice*> devices_;
};

PluginExecutable::~PluginExecutable() {
  HLOX_PJRT_ARGS(Executable_Destroy, inner);
  if (executable_ != nullptr) Ask(&PJRT_Api::PJRT_Executable_Destroy, inner).IgnoreError();
  HLOX_PJRT_ARGS(LoadedExecutable_Destroy, outer);
  outer.executable = loaded_;
  api_.Call(&PJRT_Api::PJRT_LoadedExecutable_Destroy, outer).IgnoreError();
}

absl::Status PluginExecutable::ReadProperties() {
  HLOX_PJRT_ARGS(LoadedExecutable_GetExecutable, inner);
  inner.loaded_executable = loaded_;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_LoadedExecutable_GetExecutable, inner));
  executable_ = inner.executable;

  HLOX_PJRT_ARGS(Executable_Name, name);
  HLOX_PJRT_ARGS(Executable_NumReplicas, replicas);
  HLOX_PJRT_ARGS(Executable_NumPartitions, partitions);
  HLOX_PJRT_ARGS(Executable_NumOutputs, outputs);
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_Name, name));
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_NumReplicas, replicas));
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_NumPartitions, partitions));
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_NumOutputs, outputs));
  name_.assign(name.executable_name, name.executable_name_size);
  num_replicas_ = replicas.num_replicas;
  num_partitions_ = partitions.num_partitions;
  num_outputs_ = outputs.num_outputs;
  return absl::OkStatus();
}

absl::Status PluginExecutable::ReadDevices(const PjRtClient& client) {
  HLOX_PJRT_ARGS(LoadedExecutable_AddressableDevices, args);
  args.executable = loaded_;
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_LoadedExecutable_AddressableDevices, args));
  for (PJRT_Device* handle :
       absl::MakeSpan(args.addressable_devices, args.num_addressable_devices)) {
    for (PjRtDevice* device : client.devices()) {
      if (static_cast<PluginDevice*>(device)->handle() == handle) devices_.push_back(device);
    }
  }
  if (devices_.size() == size_t{1} * num_replicas_ * num_partitions_) return absl::OkStatus();
  return absl::UnimplementedError(name_ + " needs devices that are not this process's");
}

absl::StatusOr<std::vector<std::shared_ptr<HloModule>>> PluginExecutable::GetHloModules() const {
  PJRT_Program program{PJRT_Program_STRUCT_SIZE};
  HLOX_PJRT_ARGS(Executable_OptimizedProgram, args);
  args.program = &program;
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_OptimizedProgram, args));
  std::string code(program.code_size, '\0');
  program.code = code.data();
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_OptimizedProgram, args));
  const std::string format(program.format, program.format_size);
  if (format == "hlo_with_config") {
    code = std::string(RemoveModuleConfig(code));
  } else if (format != "hlo") {
    return absl::UnimplementedError("The plugin's optimised program has the format " + format);
  }
  return std::vector(num_partitions_, std::make_shared<HloModule>(name_, std::move(code)));
}

absl::StatusOr<CompiledMemoryStats> PluginExecutable::GetCompiledMemoryStats() const {
  HLOX_PJRT_ARGS(Executable_GetCompiledMemoryStats, args);
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_GetCompiledMemoryStats, args));
  return CompiledMemoryStats{args.generated_code_size_in_bytes, args.argument_size_in_bytes,
                             args.output_size_in_bytes, args.alias_size_in_bytes,
                             args.temp_size_in_bytes};
}

absl::StatusOr<std::string> PluginExecutable::SerializeExecutable() const {
  HLOX_PJRT_ARGS(Executable_Serialize, args);
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_Serialize, args));
  std::string bytes(args.serialized_bytes, args.serialized_bytes_size);
  args.serialized_executable_deleter(args.serialized_executable);
  return bytes;
}

absl::StatusOr<std::string> PluginExecutable::FingerprintExecutable() const {
  HLOX_PJRT_ARGS(Executable_Fingerprint, args);
  HLOX_RETURN_IF_ERROR(Ask(&PJRT_Api::PJRT_Executable_Fingerprint, args));
  return std::string(args.executable_fingerprint, args.executable_fingerprint_size);
}

// The arguments of all devices, one list after another.
absl::StatusOr<std::vector<PJRT_Buffer*>> PluginExecutable::Handles(
    absl::Span<const std::vector<PjRtBuffer*>> arguments) const {
  if (arguments.size() != devices_.size()) {
    return absl::InvalidArgumentError(absl::StrCat("Attempted to execute with ", arguments.size(),
                                                   " argument lists when local device count is ",
                                                   devices_.size()));
  }
  std::vector<PJRT_Buffer*> handles;
  for (const std::vector<PjRtBuffer*>& list : arguments) {
    if (list.size() != arguments[0].size()) {
      return absl::InvalidArgumentError("Each device must be given the same number of arguments");
    }
    for (PjRtBuffer* buffer : list) {
      if (buffer->device()->client() != devices_[0]->client()) {
        return absl::InvalidArgumentError("A buffer passed to Execute() is another client's");
      }
      handles.push_back(static_cast<PluginBuffer*>(buffer)->handle());
    }
  }
  return handles;
}

absl::StatusOr<std::vector<PjRtBuffers>> PluginExecutable::ExecuteOnLocalDevices(
    absl::Span<const std::vector<PjRtBuffer*>> arguments, const ExecutableRunOptions& options) {
  if (options.completions != nullptr) {
    return absl::UnimplementedError("A plugin's executable gives no completion tokens");
  }
  HLOX_ASSIGN_OR_RETURN(const auto inputs, Handles(arguments));
  std::vector<PJRT_Buffer*> outputs(devices_.size() * num_outputs_);
  std::vector<PJRT_Buffer* const*> input_lists;
  std::vector<PJRT_Buffer**> output_lists;
  for (size_t i = 0; i < devices_.size(); ++i) {
    input_lists.push_back(inputs.data() + i * arguments[0].size());
    output_lists.push_back(outputs.data() + i * num_outputs_);
  }
  PJRT_ExecuteOptions defaults{PJRT_ExecuteOptions_STRUCT_SIZE};
  HLOX_PJRT_ARGS(LoadedExecutable_Execute, args);
  args.executable = loaded_;
  args.options = &defaults;
  args.argument_lists = input_lists.data();
  args.num_devices = devices_.size();
  args.num_args = arguments[0].size();
  args.output_lists = output_lists.data();
  HLOX_RETURN_IF_ERROR(api_.Call(&PJRT_Api::PJRT_LoadedExecutable_Execute, args));

  absl::Status status;
  std::vector<PjRtBuffers> results(devices_.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    auto buffer = PluginBuffer::Adopt(api_, outputs[i], devices_[i / num_outputs_]);
    status.Update(buffer.status());
    if (buffer.ok()) results[i / num_outputs_].push_back(*std::move(buffer));
  }
  if (!status.ok()) return status;
  return results;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PjRtLoadedExecutable>> AdoptExecutable(Api api,
                                                                      PJRT_LoadedExecutable* handle,
                                                                      const PjRtClient& client) {
  auto executable = std::make_unique<PluginExecutable>(api, handle);
  HLOX_RETURN_IF_ERROR(executable->ReadProperties());
  HLOX_RETURN_IF_ERROR(executable->ReadDevices(client));
  return executable;
}

}  // namespace xla::c_api
