// Cholesky and LU factors, and triangular solves, as plain loops: for matrices so small that
// calling LAPACK would take longer than the arithmetic.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <utility>

#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/matrix.h"

namespace xla::lapack {
namespace {

template <typename T>
struct SmallCholesky : Batch {
  void Run(int64_t index) {
    const T* in = At<T>(0, index, area);
    T* out = At<T>(1, index, area);
    // The upper factor is the lower one of the transpose, transposed.
    const bool lower = matrices.flags<TriangleFlags>().lower;
    const int down = lower ? n : 1, across = lower ? 1 : n;
    for (int j = 0; j < n; ++j) {
      Real<T> diagonal = 0;
      for (int i = j; i < n; ++i) {
        T sum = in[i * down + j * across];
        for (int p = 0; p < j; ++p) {
          sum -= out[i * down + p * across] * Conjugate(out[j * down + p * across]);
        }
        if (i == j) {
          if (!(std::real(sum) > 0)) return FillWithNan(out, area);
          out[j * (n + 1)] = diagonal = std::sqrt(std::real(sum));
        } else {
          out[i * down + j * across] = sum / diagonal;
          out[j * down + i * across] = 0;
        }
      }
    }
  }
};

template <typename T>
struct SmallTriangularSolve : TriangularSystem {
  void Run(int64_t index) {
    const T* a = At<T>(0, index, order * order);
    const T* b = At<T>(1, index, area);
    T* x = At<T>(2, index, area);
    const int64_t unknown_step = left ? n : 1, system_step = left ? 1 : n;
    const int64_t systems = left ? n : m;
    const auto coefficient = [&](int64_t i, int64_t j) {
      const T value = flip ? a[j * order + i] : a[i * order + j];
      return conjugate ? Conjugate(value) : value;
    };
    for (int64_t step = 0; step < order; ++step) {
      const int64_t i = forwards ? step : order - 1 - step;
      const int64_t first = forwards ? 0 : i + 1;
      for (int64_t system = 0; system < systems; ++system) {
        const int64_t start = system * system_step;
        T sum = b[start + i * unknown_step];
        for (int64_t j = first; j < first + step; ++j) {
          sum -= coefficient(i, j) * x[start + j * unknown_step];
        }
        x[start + i * unknown_step] = unit_diagonal ? sum : sum / coefficient(i, i);
      }
    }
  }
};

template <typename T>
struct SmallLu : Batch {
  void Run(int64_t index) {
    T* a = At<T>(1, index, area);
    int32_t* pivots = At<int32_t>(2, index, k);
    std::copy_n(At<T>(0, index, area), area, a);
    // LAPACK's measure, so that both versions choose the same pivots.
    const auto size = [](T value) {
      return std::abs(std::real(value)) + std::abs(std::imag(value));
    };
    for (int j = 0; j < k; ++j) {
      int pivot = j;
      for (int i = j + 1; i < m; ++i) {
        if (size(a[i * n + j]) > size(a[pivot * n + j])) pivot = i;
      }
      pivots[j] = pivot;
      for (int column = 0; column < n; ++column)
        std::swap(a[j * n + column], a[pivot * n + column]);
      for (int i = j + 1; i < m; ++i) {
        if (a[j * n + j] != T{0}) a[i * n + j] /= a[j * n + j];
        const T factor = a[i * n + j];
        for (int column = j + 1; column < n; ++column)
          a[i * n + column] -= factor * a[j * n + column];
      }
    }
    PivotsToPermutation(pivots, k, m, At<int32_t>(3, index, m));
  }
};

HLOX_LIBRARY_FUNCTION(hlox_small_cholesky, RunBatch<SmallCholesky>);
HLOX_LIBRARY_FUNCTION(hlox_small_lu, RunBatch<SmallLu>);
HLOX_LIBRARY_FUNCTION(hlox_small_triangular_solve, RunBatch<SmallTriangularSolve>);

}  // namespace
}  // namespace xla::lapack
