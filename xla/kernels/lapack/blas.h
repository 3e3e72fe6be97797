// BLAS on the run's threads: each function cuts its work into tiles, and has OpenBLAS do each.
// Arguments are those of the routine of the same name, so matrices are column-major.

#ifndef HLOX_XLA_KERNELS_LAPACK_BLAS_H_
#define HLOX_XLA_KERNELS_LAPACK_BLAS_H_

#include <cstdint>

#include "xla/kernels/lapack/elements.h"

namespace xla::lapack {

template <typename T>
struct Blas {
  static void Gemm(char operation_a, char operation_b, int64_t m, int64_t n, int64_t k, T alpha,
                   const T* a, int64_t lda, const T* b, int64_t ldb, T beta, T* c, int64_t ldc);

  static void Syrk(char triangle, char operation, int64_t n, int64_t k, Real<T> alpha, const T* a,
                   int64_t lda, Real<T> beta, T* c, int64_t ldc);

  static void Syr2k(char triangle, char operation, int64_t n, int64_t k, T alpha, const T* a,
                    int64_t lda, const T* b, int64_t ldb, Real<T> beta, T* c, int64_t ldc);

  static void Trmm(char side, char triangle, char operation, char diagonal, int64_t m, int64_t n,
                   T alpha, const T* a, int64_t lda, T* b, int64_t ldb);

  static void Trsm(char side, char triangle, char operation, char diagonal, int64_t m, int64_t n,
                   T alpha, const T* a, int64_t lda, T* b, int64_t ldb);

  static void Gemv(char operation, int64_t m, int64_t n, T alpha, const T* a, int64_t lda,
                   const T* x, int64_t x_step, T beta, T* y, int64_t y_step);

  static void Symv(char triangle, int64_t n, T alpha, const T* a, int64_t lda, const T* x,
                   int64_t x_step, T beta, T* y, int64_t y_step);

  static void Ger(int64_t m, int64_t n, T alpha, const T* x, int64_t x_step, const T* y,
                  int64_t y_step, T* a, int64_t lda);
};

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_BLAS_H_
