// The driver's functions that load PTX and launch its kernels.

#include <atomic>
#include <cstdio>

#include "tests/gpu/simulator/exports.h"
#include "tests/gpu/simulator/ptx/grid.h"
#include "tests/gpu/simulator/ptx/module.h"
#include "tests/gpu/simulator/stream.h"

namespace xla::gpu::simulator {
namespace {

struct Module : Object {
  std::vector<Kernel> kernels;
  std::vector<Address> variables;
  std::map<std::string, void*> functions;
  std::atomic<bool> is_loaded = true;
};

struct Function : Object {
  std::shared_ptr<Module> module;
  const Kernel* kernel;
};

void Unload(Module& module) {
  module.is_loaded = false;
  for (const auto& [name, handle] : module.functions) Withdraw<Function>(handle);
  for (const Address address : module.variables) Free(address, false, machine().host_clock);
}

void* Load(const char* text) {
  const int device = CurrentDevice().ordinal;
  auto module = std::make_shared<Module>();
  try {
    module->kernels = ReadModule(text, [&](const std::string& bytes) {
      const Address address = module->variables.emplace_back(Allocate(device, bytes.size()));
      bytes.copy(Task("", device, 0, 0, {}).Map(address, bytes.size()), bytes.size());
      return address;
    });
    for (const Kernel& kernel : module->kernels) {
      if (module->functions.count(kernel.name)) {
        Fail(kInvalidPtx, "%s is defined twice", kernel.name.c_str());
      }
      auto function = std::make_shared<Function>();
      function->module = module;
      function->kernel = &kernel;
      module->functions[kernel.name] = Publish(function);
    }
  } catch (const Error&) {
    Unload(*module);
    throw;
  }
  return Publish(module);
}

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, int* options,
                            void** values) {
  char* log = nullptr;
  size_t log_bytes = 0;
  const CUresult result = Guard(__func__, [&] {
    for (unsigned i = 0; i < count; ++i) {
      if (options[i] == kJitErrorLogBuffer) {
        log = static_cast<char*>(values[i]);
      } else {
        HLOX_REQUIRE(options[i] == kJitErrorLogBufferSizeBytes);
        log_bytes = reinterpret_cast<size_t>(values[i]);
      }
    }
    *module = static_cast<CUmodule>(Load(static_cast<const char*>(image)));
  });
  if (log) std::snprintf(log, log_bytes, "%s", result ? LastError().message.c_str() : "");
  return result;
}

CUresult cuModuleUnload(CUmodule module) {
  return Guard(__func__, [&] {
    FindOwn<Module>(module);
    Unload(*Withdraw<Module>(module));
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Module> module = FindOwn<Module>(handle);
    if (!module->functions.count(name)) Fail(kNotFound, "the module has no kernel %s", name);
    *function = static_cast<CUfunction>(module->functions[name]);
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return Guard(__func__, [&] {
    const std::shared_ptr<Function> function = FindOwn<Function>(handle);
    const Variables& declared = function->kernel->parameters;
    HLOX_REQUIRE(extra == nullptr && (parameters != nullptr || declared.list.empty()));
    Launch launch{{grid_x, grid_y, grid_z},
                  {block_x, block_y, block_z},
                  shared_bytes,
                  std::vector<char>(declared.bytes),
                  machine().find_races};
    CheckLimits(*function->kernel, launch);
    for (const Variable& parameter : declared.list) {
      std::memcpy(&launch.parameters[parameter.offset], *parameters++, parameter.size);
    }
    const auto run = [function, launch](Task& task) {
      if (!function->module->is_loaded) Fail(kIllegalInstruction, "its module was unloaded");
      const Traffic traffic = RunGrid(*function->kernel, launch, task);
      const std::lock_guard lock(machine().mutex);
      machine().counters["instructions"] += traffic.instructions;
      machine().counters["sectors"] += traffic.sectors;
      machine().counters["bank_conflicts"] += traffic.bank_conflicts;
    };
    OwnStream(stream)->Enqueue({"kernel " + function->kernel->name, run});
  });
}

}  // namespace xla::gpu::simulator
