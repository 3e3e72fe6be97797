#include "framework/core/passes.h"
#include "jit/compilation_passes.h"

namespace jit {
namespace {

const bool kRegistered = hlox::RegisterPass(10, "mark_for_compilation", MarkForCompilation) &&
                         hlox::RegisterPass(20, "encapsulate_clusters", EncapsulateClusters) &&
                         hlox::RegisterPass(30, "build_xla_ops", BuildXlaOps);

}  // namespace
}  // namespace jit
