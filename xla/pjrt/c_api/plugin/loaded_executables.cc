// Compiling, loading and running.

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla/pjrt/c_api/messages.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/events.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"
#include "xla/pjrt/c_api/plugin/waiting.h"

namespace xla::c_api {
namespace {

using Program = PJRT_LoadedExecutable::Program;

// xla/python/plugin_compiler.py registers a compiler for each format of program.
absl::StatusOr<std::shared_ptr<Compiler>> CompilerFor(const PJRT_Client& client,
                                                      absl::string_view format) {
  auto compiler = Compiler::GetForPlatform(absl::StrCat(client.compiler, ":", format));
  if (compiler.ok()) return compiler;
  return absl::FailedPreconditionError(
      absl::StrCat("hlox has no compiler for the format \"", format,
                   "\". Importing hlox.xla.python.plugin_compiler adds \"hlo\" and \"mlir\""));
}

// The same code, for other devices.
class Reassigned final : public Executable {
 public:
  Reassigned(ProgramInfo info, std::shared_ptr<Executable> original)
      : Executable(std::move(info)), original_(std::move(original)) {}

  int32_t Run(void* context) const override { return original_->Run(context); }
  absl::StatusOr<std::shared_ptr<HloModule>> OptimizedModule() const override {
    return original_->OptimizedModule();
  }
  absl::StatusOr<std::string> Serialize() const override { return original_->Serialize(); }
  absl::StatusOr<std::string> Fingerprint() const override { return original_->Fingerprint(); }
  absl::StatusOr<Costs> CostAnalysis() const override { return original_->CostAnalysis(); }
  absl::StatusOr<std::string> DeviceCode() const override { return original_->DeviceCode(); }

 private:
  const std::shared_ptr<Executable> original_;
};

absl::Status Load(PJRT_Client& client, std::shared_ptr<Executable> compiled,
                  PJRT_LoadedExecutable*& result) {
  HLOX_ASSIGN_OR_RETURN(auto loaded, client.client->Load(compiled));
  const auto program = std::make_shared<Program>(Program{std::move(loaded), std::move(compiled)});
  result = new PJRT_LoadedExecutable{program};
  const int partitions = program->loaded->num_partitions();
  for (int index : program->loaded->local_participants()) {
    result->logical_ids.push_back({index / partitions, index % partitions});
    result->devices.push_back(client.devices[program->loaded->devices()[index]->id()]);
  }
  return absl::OkStatus();
}

absl::Status Compile(PJRT_Client_Compile_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto options,
                        ParseCompileOptions({args.compile_options, args.compile_options_size}));
  HLOX_RETURN_IF_ERROR(args.client->client->AssignDevices(options).status());
  const PJRT_Program& program = *args.program;
  HLOX_ASSIGN_OR_RETURN(const auto compiler,
                        CompilerFor(*args.client, {program.format, program.format_size}));
  HLOX_ASSIGN_OR_RETURN(
      const auto compiled,
      compiler->Compile(HloModule::Borrowing({program.code, program.code_size}), options));
  return Load(*args.client, compiled, args.executable);
}

absl::Status Deserialize(PJRT_Executable_DeserializeAndLoad_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto compiler, CompilerFor(*args.client, "hlo"));
  HLOX_ASSIGN_OR_RETURN(auto compiled, compiler->Deserialize({args.serialized_executable,
                                                              args.serialized_executable_size}));
  if (args.overridden_serialized_compile_options != nullptr) {
    HLOX_ASSIGN_OR_RETURN(const auto options,
                          ParseCompileOptions({args.overridden_serialized_compile_options,
                                               args.overridden_serialized_compile_options_size}));
    if (!options.device_ids.empty()) {
      ProgramInfo info = compiled->info();
      info.options.device_ids = options.device_ids;
      compiled = std::make_shared<Reassigned>(std::move(info), compiled);
    }
  }
  return Load(*args.client, compiled, args.loaded_executable);
}

// The caller's options, with zeros for those that it is too old to have.
PJRT_ExecuteOptions OptionsOf(const PJRT_LoadedExecutable_Execute_Args& args) {
  PJRT_ExecuteOptions options{};
  if (args.options != nullptr) {
    std::memcpy(&options, args.options, std::min(args.options->struct_size, sizeof(options)));
  }
  return options;
}

// Collects one device's arguments. One that would be donated but mustn't be is replaced by a copy.
template <typename List>
absl::Status Gather(absl::Span<PJRT_Buffer* const> arguments, const ProgramInfo& info,
                    const PJRT_ExecuteOptions& options, List& list, PjRtBuffers& copies) {
  for (PJRT_Buffer* argument : arguments) list.push_back(argument->buffer.get());
  if (info.aliases.empty() || options.num_non_donatable_input_indices == 0) return absl::OkStatus();
  std::vector<bool> kept(list.size());
  for (int64_t index : absl::MakeSpan(options.non_donatable_input_indices,
                                      options.num_non_donatable_input_indices)) {
    if (static_cast<size_t>(index) < kept.size()) kept[index] = true;
  }
  for (const ProgramInfo::Alias& alias : info.aliases) {
    if (static_cast<size_t>(alias.parameter) >= kept.size() || !kept[alias.parameter]) continue;
    PjRtBuffer*& argument = list[alias.parameter];
    ScopedGilRelease released;
    HLOX_ASSIGN_OR_RETURN(auto copy, argument->CopyToDevice(argument->device(), PythonSignals()));
    argument = copies.emplace_back(std::move(copy)).get();
  }
  return absl::OkStatus();
}

void Scatter(PJRT_LoadedExecutable_Execute_Args& args, const ProgramInfo& info, size_t device,
             PjRtBuffers& outputs, const PjRtBuffers& completions) {
  const std::vector<PJRT_Memory*>& memories = args.executable->devices[device]->memories;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const int kind =
        i < info.output_memories.size() ? MemoryKindNumber(info.output_memories[i]) : 0;
    args.output_lists[device][i] = new PJRT_Buffer(std::move(outputs[i]), memories[kind]);
  }
  if (args.device_complete_events == nullptr) return;
  args.device_complete_events[device] =
      completions.empty() ? new PJRT_Event : ReadyEvent(*completions[device]);
}

absl::Status Execute(PJRT_LoadedExecutable_Execute_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto program, args.executable->Get());
  const std::vector<PJRT_Device*>& devices = args.executable->devices;
  if (args.execute_device != nullptr &&
      (devices.size() != 1 || args.execute_device != devices[0])) {
    return absl::UnimplementedError("An executable runs only on all the devices it was loaded for");
  }
  PjRtLoadedExecutable& loaded = *program->loaded;
  const ProgramInfo& info = program->compiled->info();
  const PJRT_ExecuteOptions given = OptionsOf(args);
  PjRtBuffers copies, completions;
  ExecutableRunOptions options{PythonSignals(), /*succeeds_if_interrupted=*/true};
  if (args.device_complete_events != nullptr) options.completions = &completions;
  if (given.context != nullptr) options.ffi_user_data = given.context->user_data;
  const auto gather = [&](size_t device, auto& list) {
    return Gather({args.argument_lists[device], args.num_args}, info, given, list, copies);
  };

  if (args.num_devices == 1) {
    absl::InlinedVector<PjRtBuffer*, 16> arguments;
    HLOX_RETURN_IF_ERROR(gather(0, arguments));
    auto outputs = loaded.Execute(arguments, options);
    if (outputs.ok()) Scatter(args, info, 0, *outputs, completions);
    return outputs.status();
  }
  std::vector<std::vector<PjRtBuffer*>> arguments(args.num_devices);
  for (size_t i = 0; i < args.num_devices; ++i) {
    HLOX_RETURN_IF_ERROR(gather(i, arguments[i]));
  }
  HLOX_ASSIGN_OR_RETURN(auto outputs, loaded.ExecuteOnLocalDevices(arguments, options));
  for (size_t i = 0; i < args.num_devices; ++i) Scatter(args, info, i, outputs[i], completions);
  return absl::OkStatus();
}

absl::Status GetDeviceAssignment(PJRT_LoadedExecutable_GetDeviceAssignment_Args& args) {
  HLOX_ASSIGN_OR_RETURN(const auto program, args.executable->Get());
  CompileOptions options = program->compiled->info().options;
  options.device_ids.clear();
  for (const PjRtDevice* device : program->loaded->devices()) {
    options.device_ids.push_back(device->id());
  }
  HandOver(SerializeDeviceAssignment(options), args.serialized_bytes, args.serialized_bytes_size,
           args.serialized_device_assignment, args.serialized_device_assignment_deleter);
  return absl::OkStatus();
}

absl::Status GetExecutable(PJRT_LoadedExecutable_GetExecutable_Args& args) {
  const auto program = args.loaded_executable->Get();
  if (program.ok()) args.executable = new PJRT_Executable((*program)->loaded, (*program)->compiled);
  return program.status();
}

}  // namespace

void AddLoadedExecutableFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_Client_Compile) = Serve<Compile>;
  HLOX_GROWN_SLOT(api, PJRT_Executable_DeserializeAndLoad, loaded_executable) = Serve<Deserialize>;
  HLOX_SLOT(api, PJRT_LoadedExecutable_Execute) = Serve<Execute>;
  HLOX_SLOT(api, PJRT_LoadedExecutable_GetDeviceAssignment) = Serve<GetDeviceAssignment>;
  HLOX_SLOT(api, PJRT_LoadedExecutable_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->executable;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_LoadedExecutable_Delete) = [](auto* args) -> PJRT_Error* {
    // Queued runs, and handles from GetExecutable, keep what they need.
    std::atomic_store(&args->executable->program, {});
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_LoadedExecutable_IsDeleted) = [](auto* args) -> PJRT_Error* {
    args->is_deleted = !args->executable->Get().ok();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_LoadedExecutable_GetExecutable) = Serve<GetExecutable>;
  HLOX_SLOT(api, PJRT_LoadedExecutable_AddressableDevices) = [](auto* args) -> PJRT_Error* {
    args->addressable_devices = args->executable->devices.data();
    args->num_addressable_devices = args->executable->devices.size();
    return nullptr;
  };
  HLOX_SLOT(api,
            PJRT_LoadedExecutable_AddressableDeviceLogicalIds) = [](auto* args) -> PJRT_Error* {
    args->addressable_device_logical_ids = args->executable->logical_ids.data();
    args->num_addressable_device_logical_ids = args->executable->logical_ids.size();
    return nullptr;
  };
}

}  // namespace xla::c_api
