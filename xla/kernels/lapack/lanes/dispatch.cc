// Registers the kernels, each of which runs in the best instruction set that $HLOX_CPU allows.

#include <cstdlib>
#include <string_view>

#include "xla/kernels/lapack/lanes/kernels.h"

namespace xla::lapack::lanes {
namespace {

const Kernels& ChooseKernels([[maybe_unused]] const char* cap) {
#if defined(__x86_64__)
  const std::string_view limit = cap ? cap : "";
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("f16c");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx2 && limit != "x86-64") return has_avx512 && limit != "avx2" ? kAvx512 : kAvx2;
#endif
  return kPortable;
}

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
