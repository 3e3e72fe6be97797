// What can be asked of an executable without running it.

#include "base/status_macros.h"
#include "xla/pjrt/c_api/element_types.h"
#include "xla/pjrt/c_api/messages.h"
#include "xla/pjrt/c_api/plugin/errors.h"
#include "xla/pjrt/c_api/plugin/handles.h"
#include "xla/pjrt/c_api/plugin/slots.h"

PJRT_Executable::PJRT_Executable(std::shared_ptr<xla::PjRtLoadedExecutable> loaded,
                                 std::shared_ptr<xla::Executable> compiled)
    : loaded(std::move(loaded)), compiled(std::move(compiled)) {
  const xla::ProgramInfo& info = this->compiled->info();
  for (const xla::ArrayShape& output : info.outputs) {
    const xla::Dimensions& dimensions = output.dimensions;
    output_types.push_back(xla::c_api::ToBufferType(output.type));
    output_dimensions.insert(output_dimensions.end(), dimensions.begin(), dimensions.end());
    output_ranks.push_back(dimensions.size());
  }
  const auto list = [](const std::vector<std::string>& kinds, size_t count, auto& memories) {
    for (size_t i = 0; i < count; ++i) {
      memories.Add(i < kinds.size() ? kinds[i] : xla::c_api::kMemoryKinds[0]);
    }
  };
  list(info.parameter_memories, info.parameters.size(), parameter_memories);
  list(info.output_memories, info.outputs.size(), output_memories);
}

namespace xla::c_api {
namespace {

absl::Status Fingerprint(PJRT_Executable_Fingerprint_Args& args) {
  HLOX_ASSIGN_OR_RETURN(auto fingerprint, args.executable->compiled->Fingerprint());
  Expose(args.executable->Keep(std::move(fingerprint)), args.executable_fingerprint,
         args.executable_fingerprint_size);
  return absl::OkStatus();
}

absl::Status Serialize(PJRT_Executable_Serialize_Args& args) {
  HLOX_ASSIGN_OR_RETURN(auto bytes, args.executable->compiled->Serialize());
  HandOver(std::move(bytes), args.serialized_bytes, args.serialized_bytes_size,
           args.serialized_executable, args.serialized_executable_deleter);
  return absl::OkStatus();
}

// It is called twice: for the size, and then for the bytes.
absl::Status OptimizedProgram(PJRT_Executable_OptimizedProgram_Args& args) {
  const Executable& compiled = *args.executable->compiled;
  HLOX_ASSIGN_OR_RETURN(const auto module, compiled.OptimizedModule());
  const std::string bytes = AddModuleConfig(module->serialized_proto(), compiled.info().options);
  PJRT_Program& program = *args.program;
  Expose("hlo_with_config", program.format, program.format_size);
  if (program.code != nullptr) {
    if (program.code_size < bytes.size()) {
      return absl::InvalidArgumentError("The buffer for the optimized program is too small");
    }
    bytes.copy(program.code, bytes.size());
  }
  program.code_size = bytes.size();
  return absl::OkStatus();
}

absl::Status CostAnalysis(PJRT_Executable_GetCostAnalysis_Args& args) {
  HLOX_ASSIGN_OR_RETURN(auto costs, args.executable->compiled->CostAnalysis());
  std::vector<PJRT_NamedValue>& properties =
      args.executable->Keep<std::vector<PJRT_NamedValue>>({});
  for (const auto& [name, cost] : args.executable->Keep(std::move(costs))) {
    PJRT_NamedValue& property = properties.emplace_back();
    property.struct_size = PJRT_NamedValue_STRUCT_SIZE;
    Expose(name, property.name, property.name_size);
    property.type = PJRT_NamedValue_kFloat;
    property.float_value = cost;
    property.value_size = 1;
  }
  args.properties = properties.data();
  args.num_properties = properties.size();
  return absl::OkStatus();
}

absl::Status MemoryStats(PJRT_Executable_GetCompiledMemoryStats_Args& args) {
  using Args = PJRT_Executable_GetCompiledMemoryStats_Args;
  HLOX_ASSIGN_OR_RETURN(const auto stats, args.executable->loaded->GetCompiledMemoryStats());
  Args all{args.struct_size, args.extension_start, args.executable};
  all.generated_code_size_in_bytes = stats.generated_code_size_in_bytes;
  all.argument_size_in_bytes = stats.argument_size_in_bytes;
  all.output_size_in_bytes = stats.output_size_in_bytes;
  all.alias_size_in_bytes = stats.alias_size_in_bytes;
  all.temp_size_in_bytes = stats.temp_size_in_bytes;
  // A run takes all of its memory as it starts.
  all.peak_memory_in_bytes = all.total_size_in_bytes = all.total_allocation_bytes =
      uint64_t{0} + all.argument_size_in_bytes + all.output_size_in_bytes -
      all.alias_size_in_bytes + all.temp_size_in_bytes;
  args = all;
  return absl::OkStatus();
}

void AddSignatureFunctions(PJRT_Api& api) {
  HLOX_SLOT(api, PJRT_Executable_NumOutputs) = [](auto* args) -> PJRT_Error* {
    args->num_outputs = args->executable->output_types.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_OutputElementTypes) = [](auto* args) -> PJRT_Error* {
    args->output_types = args->executable->output_types.data();
    args->num_output_types = args->executable->output_types.size();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_OutputDimensions) = [](auto* args) -> PJRT_Error* {
    args->num_outputs = args->executable->output_ranks.size();
    args->dims = args->executable->output_dimensions.data();
    args->dim_sizes = args->executable->output_ranks.data();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_OutputMemoryKinds) = [](auto* args) -> PJRT_Error* {
    args->num_outputs = args->executable->output_types.size();
    args->memory_kinds = args->executable->output_memories.data.data();
    args->memory_kind_sizes = args->executable->output_memories.sizes.data();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_ParameterMemoryKinds) = [](auto* args) -> PJRT_Error* {
    args->num_parameters = args->executable->compiled->info().parameters.size();
    args->memory_kinds = args->executable->parameter_memories.data.data();
    args->memory_kind_sizes = args->executable->parameter_memories.sizes.data();
    return nullptr;
  };
}

}  // namespace

void AddExecutableFunctions(PJRT_Api& api) {
  AddSignatureFunctions(api);
  HLOX_SLOT(api, PJRT_Executable_Fingerprint) = Serve<Fingerprint>;
  HLOX_SLOT(api, PJRT_Executable_Serialize) = Serve<Serialize>;
  HLOX_SLOT(api, PJRT_Executable_OptimizedProgram) = Serve<OptimizedProgram>;
  HLOX_SLOT(api, PJRT_Executable_GetCostAnalysis) = Serve<CostAnalysis>;
  HLOX_GROWN_SLOT(api, PJRT_Executable_GetCompiledMemoryStats, temp_size_in_bytes) =
      Serve<MemoryStats>;
  HLOX_SLOT(api, PJRT_Executable_Destroy) = [](auto* args) -> PJRT_Error* {
    delete args->executable;
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_Name) = [](auto* args) {
    return Expose(args->executable->loaded->name(), args->executable_name,
                  args->executable_name_size);
  };
  HLOX_SLOT(api, PJRT_Executable_NumReplicas) = [](auto* args) -> PJRT_Error* {
    args->num_replicas = args->executable->loaded->num_replicas();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_NumPartitions) = [](auto* args) -> PJRT_Error* {
    args->num_partitions = args->executable->loaded->num_partitions();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_SizeOfGeneratedCodeInBytes) = [](auto* args) -> PJRT_Error* {
    args->size_in_bytes = args->executable->loaded->SizeOfGeneratedCodeInBytes();
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Executable_GetCompileOptions) = [](auto* args) -> PJRT_Error* {
    HandOver(SerializeCompileOptions(args->executable->compiled->info().options),
             args->serialized_bytes, args->serialized_bytes_size, args->serialized_compile_options,
             args->serialized_compile_options_deleter);
    return nullptr;
  };
}

}  // namespace xla::c_api
