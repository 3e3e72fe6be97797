// The step of a symmetric eigendecomposition that joins those of two halves, on the run's threads.
// OpenBLAS's own doesn't go through BLAS's names, so it would use only one.

#ifndef HLOX_XLA_KERNELS_LAPACK_EIGENVALUE_MERGE_H_
#define HLOX_XLA_KERNELS_LAPACK_EIGENVALUE_MERGE_H_

#include <cstdint>

namespace xla::lapack {

// As LAPACK's laed3, by the method of Gu and Eisenstat. It finds the `k` eigenvalues and vectors of
// diag(poles) + rho * weights * transpose(weights), and multiplies the halves' vectors by them.
// Those are packed: `counts` says how many have only the upper `n1` rows, all `n`, or the lower.
template <typename T>
void Laed3(int64_t k, int64_t n, int64_t n1, T* values, T* q, int64_t ldq, T rho, const T* poles,
           const T* old_vectors, const int64_t* order, const int64_t* counts, T* weights,
           T* scratch, int64_t* info);

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_EIGENVALUE_MERGE_H_
