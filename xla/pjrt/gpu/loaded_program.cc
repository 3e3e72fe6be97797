#include "xla/pjrt/gpu/loaded_program.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/gpu/driver.h"
#include "xla/pjrt/gpu/transfers.h"

namespace xla::gpu {
namespace {

absl::StatusOr<CUmodule> LoadPtx(const std::string& ptx, const std::string& name) {
  char log[4096] = {};
  int options[] = {kJitErrorLogBuffer, kJitErrorLogBufferSizeBytes};
  void* values[] = {log, reinterpret_cast<void*>(sizeof(log) - 1)};
  CUmodule module = nullptr;
  const absl::Status loaded = HLOX_CUDA(ModuleLoadDataEx, &module, ptx.c_str(), 2, options, values);
  if (loaded.ok()) return module;
  return absl::Status(loaded.code(), absl::StrCat("Cannot load the kernels of ", name, ": ",
                                                  loaded.message(), *log ? "\n" : "", log));
}

}  // namespace

LoadedProgram::LoadedProgram(std::shared_ptr<const SharedProgram> program, int index,
                             std::shared_ptr<DeviceState> device)
    : shared(std::move(program)),
      participant(index),
      device(std::move(device)),
      plans(shared->program.call_count),
      graphs(new GraphCache[shared->program.graph_count]) {}

LoadedProgram::~LoadedProgram() {
  ScopedContext context(device->card.context);
  graphs.reset();
  plans.clear();
  if (module != nullptr) Driver().ModuleUnload(module);
}

absl::StatusOr<std::shared_ptr<LoadedProgram>> LoadedProgram::Load(
    std::shared_ptr<const SharedProgram> shared, const Code& code, int participant,
    std::shared_ptr<DeviceState> device) {
  Card& card = device->card;
  ScopedContext context(card.context);
  const std::shared_ptr<LoadedProgram> loaded(
      new LoadedProgram(shared, participant, device), [&card](LoadedProgram* program) {
        program->constants.reset();
        card.watcher.ReleaseAfterCompute(std::shared_ptr<LoadedProgram>(program));
      });
  if (!shared->program.kernels.empty()) {
    HLOX_ASSIGN_OR_RETURN(loaded->module, LoadPtx(std::string(code.ptx), shared->info().name));
  }
  // This also finishes the driver's lazy loading, which could deadlock beside a collective.
  for (const std::string& name : shared->program.kernels) {
    HLOX_RETURN_IF_ERROR(HLOX_CUDA(ModuleGetFunction, &loaded->kernels.emplace_back(),
                                   loaded->module, name.c_str()));
  }
  HLOX_ASSIGN_OR_RETURN(loaded->constants, device->allocator->Allocate(code.constants.size()));
  HLOX_RETURN_IF_ERROR(Upload(card, card.compute, code.constants.data(),
                              AddressOf(loaded->constants), code.constants.size()));
  return loaded;
}

}  // namespace xla::gpu
