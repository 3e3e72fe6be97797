// Decompositions and solves of real matrices as vector code, which is compiled once for each
// instruction set and doesn't need OpenBLAS. Large matrices have a row in each lane: see strips.h.
//
// Small ones have a matrix of the batch in each lane. Where lanes disagree about a step, it is
// taken under a mask, so a matrix's result doesn't depend on its neighbours.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_KERNELS_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_KERNELS_H_

// Every other header that the kernels need is included here, before any `#pragma GCC target`.
// Otherwise the linker could give the whole library an AVX-512 copy of an inline function.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "xla/kernels/abi.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/lapack/batch.h"

namespace xla::lapack::lanes {

struct Kernels {
  LibraryFunction cholesky;
  LibraryFunction eigh;
  LibraryFunction eigvalsh;
  LibraryFunction householder_product;
  LibraryFunction lu;
  LibraryFunction qr;
  LibraryFunction svd;
  LibraryFunction triangular_solve;
  LibraryFunction strip_cholesky;
  LibraryFunction strip_solve;
  LibraryFunction vector_solve;
};

extern const Kernels kPortable;
#if defined(__x86_64__)
extern const Kernels kAvx2;
extern const Kernels kAvx512;
#endif

}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_KERNELS_H_
