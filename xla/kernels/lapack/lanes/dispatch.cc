// Registers the kernels, each of which runs in the best instruction set that $HLOX_CPU allows.

#include <cstdlib>

#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/lanes/kernels.h"

namespace xla::lapack::lanes {
namespace {

const Kernels& ChooseKernels(const char* cap) { return HLOX_BEST_KERNELS(cap); }

template <LibraryFunction Kernels::* kKernel>
RunStatus Run(RunContext* context, void* const* buffers, const int64_t* settings,
              PredicateFunction predicate) {
  static const Kernels& kernels = ChooseKernels(std::getenv("HLOX_CPU"));
  return (kernels.*kKernel)(context, buffers, settings, predicate);
}

HLOX_LIBRARY_FUNCTION(hlox_lanes_cholesky, Run<&Kernels::cholesky>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_eigh, Run<&Kernels::eigh>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_eigvalsh, Run<&Kernels::eigvalsh>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_householder_product, Run<&Kernels::householder_product>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_lu, Run<&Kernels::lu>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_qr, Run<&Kernels::qr>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_svd, Run<&Kernels::svd>);
HLOX_LIBRARY_FUNCTION(hlox_lanes_triangular_solve, Run<&Kernels::triangular_solve>);
HLOX_LIBRARY_FUNCTION(hlox_strips_cholesky, Run<&Kernels::strip_cholesky>);
HLOX_LIBRARY_FUNCTION(hlox_strips_triangular_solve, Run<&Kernels::strip_solve>);
HLOX_LIBRARY_FUNCTION(hlox_vector_triangular_solve, Run<&Kernels::vector_solve>);

}  // namespace
}  // namespace xla::lapack::lanes
