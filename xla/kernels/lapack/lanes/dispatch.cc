// Registers the kernels, each of which runs in the best instruction set that $HLOX_CPU allows.

#include <cstdlib>

#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/lapack/lanes/kernels.h"

namespace xla::lapack::lanes {
namespace {

const Kernels& ChooseKernels(const char* cap) { return HLOX_BEST_KERNELS(cap); }

template <LibraryFunction Kernels::* kKernel>
bool Register(const char* name) {
  const LibraryFunction run = [](auto... arguments) {
    static const Kernels& kernels = ChooseKernels(std::getenv("HLOX_CPU"));
    return (kernels.*kKernel)(arguments...);
  };
  return RegisterSymbol(name, reinterpret_cast<void*>(run));
}

[[maybe_unused]] const bool kRegistered[] = {
    Register<&Kernels::cholesky>("hlox_lanes_cholesky"),
    Register<&Kernels::eigh>("hlox_lanes_eigh"),
    Register<&Kernels::eigvalsh>("hlox_lanes_eigvalsh"),
    Register<&Kernels::householder_product>("hlox_lanes_householder_product"),
    Register<&Kernels::lu>("hlox_lanes_lu"),
    Register<&Kernels::qr>("hlox_lanes_qr"),
    Register<&Kernels::svd>("hlox_lanes_svd"),
    Register<&Kernels::triangular_solve>("hlox_lanes_triangular_solve"),
    Register<&Kernels::strip_cholesky>("hlox_strips_cholesky"),
    Register<&Kernels::strip_solve>("hlox_strips_triangular_solve"),
    Register<&Kernels::vector_solve>("hlox_vector_triangular_solve"),
};

}  // namespace
}  // namespace xla::lapack::lanes
