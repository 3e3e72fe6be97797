// Cholesky and LU factors, and triangular solves. Each comes twice: through LAPACK, and as plain
// loops for matrices so small that calling it would take longer than the arithmetic.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "xla/pjrt/cpu/lapack/batch.h"
#include "xla/pjrt/cpu/lapack/matrix.h"
#include "xla/pjrt/cpu/lapack/routines.h"

namespace xla::cpu::lapack {
namespace {

// Flags: lower.
template <typename T>
struct Cholesky : Batch {
  void Run(int64_t index) {
    const bool lower = flags[0];
    T* a = At<T>(1, index, area);
    std::copy_n(At<T>(0, index, area), area, a);
    KeepTriangle(a, n, lower);
    // LAPACK sees the transpose, whose factor is the transpose of the one wanted.
    int info = 0;
    Call<T>(kPotrf, lower ? 'U' : 'L', n, a, n, &info);
    // Not every implementation notices NaN.
    if (info != 0 || std::isnan(std::real(a[area - 1]))) FillWithNan(a, area);
  }
};

template <typename T>
struct SmallCholesky : Batch {
  void Run(int64_t index) {
    const T* in = At<T>(0, index, area);
    T* out = At<T>(1, index, area);
    // The upper factor is the lower one of the transpose, transposed.
    const int down = flags[0] ? n : 1, across = flags[0] ? 1 : n;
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

// b is m by n.
struct TriangularSystem : Batch {
  bool left = flags[0], lower = flags[1], unit_diagonal = flags[2];
  bool transpose = flags[3], conjugate = flags[4];
  int64_t order = left ? m : n;
};

template <typename T>
struct TriangularSolve : TriangularSystem {
  void Run(int64_t index) {
    T* x = At<T>(2, index, area);
    std::copy_n(At<T>(1, index, area), area, x);
    // BLAS sees both matrices transposed, which swaps the sides and the triangles.
    const T one = 1;
    const char operation = conjugate ? 'C' : transpose ? 'T' : 'N';
    Call<T>(kTrsm, left ? 'R' : 'L', lower ? 'U' : 'L', operation, unit_diagonal ? 'U' : 'N', n, m,
            &one, At<T>(0, index, order * order), static_cast<int>(order), x, n);
  }
};

template <typename T>
struct SmallTriangularSolve : TriangularSystem {
  void Run(int64_t index) {
    const T* a = At<T>(0, index, order * order);
    const T* b = At<T>(1, index, area);
    T* x = At<T>(2, index, area);
    // Solving on the right is solving the transposed system on the left.
    const bool flip = transpose == left;
    const bool forwards = lower != flip;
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

void PivotsToPermutation(const int32_t* pivots, int k, int m, int32_t* permutation) {
  std::iota(permutation, permutation + m, 0);
  for (int i = 0; i < k; ++i) std::swap(permutation[i], permutation[pivots[i]]);
}

template <typename T>
struct Lu : Batch {
  void Run(int64_t index) {
    int32_t* pivots = At<int32_t>(2, index, k);
    Transpose(At<T>(0, index, area), m, n, a.data());
    int info = 0;
    Call<T>(kGetrf, m, n, a.data(), m, pivots, &info);
    Transpose(a.data(), n, m, At<T>(1, index, area));
    for (int i = 0; i < k; ++i) pivots[i] = std::clamp(pivots[i] - 1, i, m - 1);
    PivotsToPermutation(pivots, k, m, At<int32_t>(3, index, m));
  }

  std::vector<T> a = std::vector<T>(area);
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

[[maybe_unused]] const bool kRegistered[] = {
    Register<Cholesky>("hlox_lapack_cholesky"),
    Register<Lu>("hlox_lapack_lu"),
    Register<TriangularSolve>("hlox_lapack_triangular_solve"),
    Register<SmallCholesky, false>("hlox_small_cholesky"),
    Register<SmallLu, false>("hlox_small_lu"),
    Register<SmallTriangularSolve, false>("hlox_small_triangular_solve"),
};

}  // namespace
}  // namespace xla::cpu::lapack
