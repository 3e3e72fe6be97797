// The inner loop of a symmetric matrix times a vector, which is half of an eigendecomposition's
// time. BLAS has no routine for only some columns, and two products would read them twice.

#ifndef HLOX_XLA_KERNELS_LAPACK_SYMMETRIC_COLUMNS_H_
#define HLOX_XLA_KERNELS_LAPACK_SYMMETRIC_COLUMNS_H_

#include <cstdint>
#include <cstring>

#include "xla/kernels/lapack/tiles.h"

#if defined(__x86_64__)
#define HLOX_ALSO_FOR_AVX2 [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define HLOX_ALSO_FOR_AVX2
#endif

namespace xla::lapack {

// Adds to y the terms of a * x that come from `kWidth` columns of a block, and from their mirror.
template <int kWidth, typename T>
[[gnu::always_inline]] inline void AddMirroredColumns(const T* a, int64_t lda, Range rows,
                                                      int64_t first, const T* x, T* y) {
  using Vector [[gnu::vector_size(32), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
  constexpr int kLanes = sizeof(Vector) / sizeof(T);
  const T* const columns = a + first * lda;
  T factors[kWidth];
  std::memcpy(factors, x + first, sizeof(factors));
  Vector dots[kWidth] = {};
  int64_t row = rows.begin;
  for (; row + kLanes <= rows.end; row += kLanes) {
    const Vector x_part = *reinterpret_cast<const Vector*>(x + row);
    Vector sum = *reinterpret_cast<Vector*>(y + row);
#pragma GCC unroll 8
    for (int j = 0; j < kWidth; ++j) {
      const Vector elements = *reinterpret_cast<const Vector*>(columns + j * lda + row);
      sum += elements * factors[j];
      dots[j] += elements * x_part;
    }
    *reinterpret_cast<Vector*>(y + row) = sum;
  }
#pragma GCC unroll 8
  for (int j = 0; j < kWidth; ++j) {
    T dot = 0;
    for (int lane = 0; lane < kLanes; ++lane) dot += dots[j][lane];
    for (int64_t rest = row; rest < rows.end; ++rest) {
      y[rest] += columns[j * lda + rest] * factors[j];
      dot += columns[j * lda + rest] * x[rest];
    }
    y[first + j] += dot;
  }
}

// Adds to y the terms of a * x that come from some stored columns of a real symmetric matrix.
template <typename T>
HLOX_ALSO_FOR_AVX2 void AddSymmetricColumns(bool lower, int64_t n, const T* a, int64_t lda,
                                            Range columns, const T* x, T* y) {
  constexpr int kWidth = 4;  // Their factors and sums fill half of the registers.
  for (int64_t first = columns.begin; first < columns.end;) {
    const int64_t end = first + (first + kWidth <= columns.end ? kWidth : 1);
    for (int64_t j = first; j < end; ++j) {
      for (int64_t i = first; i < end; ++i) {
        y[i] += a[(i > j) == lower ? i + j * lda : j + i * lda] * x[j];
      }
    }
    const Range rows = lower ? Range{end, n} : Range{0, first};
    if (end - first == kWidth) {
      AddMirroredColumns<kWidth>(a, lda, rows, first, x, y);
    } else {
      AddMirroredColumns<1>(a, lda, rows, first, x, y);
    }
    first = end;
  }
}

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_SYMMETRIC_COLUMNS_H_
