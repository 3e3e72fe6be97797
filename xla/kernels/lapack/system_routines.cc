// The routines of whichever LAPACK and BLAS a C library is linked with.

#include "xla/kernels/lapack/routines.h"

#define HLOX_DECLARE(routine, real, complex) \
  extern "C" void s##real##_(), d##real##_(), c##complex##_(), z##complex##_();
HLOX_LAPACK_ROUTINES(HLOX_DECLARE)

namespace xla::lapack {

void* Address(Routine routine, int type) {
#define HLOX_ADDRESSES(routine, real, complex) \
  {s##real##_, d##real##_, c##complex##_, z##complex##_},
  static void (*const kAddresses[][4])() = {HLOX_LAPACK_ROUTINES(HLOX_ADDRESSES)};
  return reinterpret_cast<void*>(kAddresses[routine][type]);
}

}  // namespace xla::lapack
