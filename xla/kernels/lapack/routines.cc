#include "xla/kernels/lapack/routines.h"

#include <dlfcn.h>

#include <array>
#include <string>

extern "C" void scipy_openblas_set_num_threads64_(int threads);

namespace xla::lapack {
namespace {

// The real and the complex name of each Routine.
#define HLOX_NAMES(routine, real, complex) {#real, #complex},
constexpr const char* kNames[kRoutineCount][2] = {
    HLOX_LAPACK_ROUTINES(HLOX_NAMES){"laed3", ""}, {"laed4", ""}, {"nrm2", ""}};

// They are looked up in OpenBLAS itself, since blas_exports.cc defines some of the same names.
const auto kAddresses = [] {
  scipy_openblas_set_num_threads64_(1);
  void* const openblas = dlopen("libhlox_openblas_64_.so", RTLD_NOW | RTLD_NOLOAD);
  std::array<std::array<void*, 4>, kRoutineCount> addresses;
  for (int routine = 0; routine < kRoutineCount; ++routine) {
    for (int type = 0; type < 4; ++type) {
      const auto name = std::string("scipy_") + "sdcz"[type] + kNames[routine][type / 2] + "_64_";
      addresses[routine][type] = dlsym(openblas, name.c_str());
    }
  }
  return addresses;
}();

}  // namespace

void* Address(Routine routine, int type) { return kAddresses[routine][type]; }

}  // namespace xla::lapack
