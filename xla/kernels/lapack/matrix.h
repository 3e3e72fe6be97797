// Small helpers for dense matrices of real or complex elements.

#ifndef HLOX_XLA_KERNELS_LAPACK_MATRIX_H_
#define HLOX_XLA_KERNELS_LAPACK_MATRIX_H_

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "xla/kernels/lapack/elements.h"
#include "xla/kernels/lapack/tiles.h"

namespace xla::lapack {

// Writes the row-major `in` in column-major order. With the sizes swapped, it does the reverse.
template <typename T>
void Transpose(const T* in, int64_t rows, int64_t columns, T* out) {
  constexpr int64_t kTile = 16;
  ForEachStrip(columns, 1.0 * rows * columns, [&](Range part) {
    for (int64_t first = 0; first < rows; first += kTile) {
      const int64_t last = std::min(first + kTile, rows);
      for (int64_t column = part.begin; column < part.end; ++column) {
        for (int64_t row = first; row < last; ++row)
          out[column * rows + row] = in[row * columns + column];
      }
    }
  });
}

template <typename T>
void Copy(const T* in, int64_t count, T* out) {
  ForEachStrip(count, PassCycles<T>(2.0 * count),
               [&](Range part) { std::copy_n(in + part.begin, part.size(), out + part.begin); });
}

template <typename T>
bool AllFinite(const T* values, int64_t count) {
  return std::all_of(values, values + count, [](T value) {
    return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
  });
}

template <typename T>
void FillWithNan(T* values, int64_t count) {
  std::fill_n(reinterpret_cast<Real<T>*>(values), count * (1 + kIsComplex<T>),
              std::numeric_limits<Real<T>>::quiet_NaN());
}

// Zeroes what lies outside one triangle of a row-major square matrix.
template <typename T>
void KeepTriangle(T* a, int64_t n, bool lower) {
  ForEachStrip(n, PassCycles<T>(0.5 * n * n), [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::fill(a + row * n + (lower ? row + 1 : 0), a + row * n + (lower ? n : row), T{0});
    }
  });
}

inline void PivotsToPermutation(const int32_t* pivots, int64_t k, int64_t m, int32_t* permutation) {
  std::iota(permutation, permutation + m, 0);
  for (int64_t i = 0; i < k; ++i) std::swap(permutation[i], permutation[pivots[i]]);
}

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_MATRIX_H_
