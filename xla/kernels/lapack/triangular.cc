// Cholesky and LU factors, and triangular solves. OpenBLAS's own factorisations don't go through
// BLAS's names, so here they are given only blocks, and the rest is shared among threads.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

#include "xla/kernels/lapack/batch.h"
#include "xla/kernels/lapack/blas.h"
#include "xla/kernels/lapack/matrix.h"
#include "xla/kernels/lapack/routines.h"
#include "xla/kernels/lapack/tiles.h"

namespace xla::lapack {
namespace {

// Up to this order, a factorisation has too little in each step to share.
constexpr int64_t kLargestUnshared = 192;

// Factors a column-major matrix by halves. Returns whether it is positive definite.
template <typename T>
bool FactorPositive(char triangle, int64_t n, T* a, int64_t lda) {
  if (n <= kLargestUnshared) {
    Int info = 0;
    Call<T>(kPotrf, triangle, n, a, lda, &info);
    return info == 0;
  }
  const int64_t head = Part(n, 0, 2).size();
  const int64_t tail = n - head;
  T* const corner = a + head * (lda + 1);
  if (!FactorPositive(triangle, head, a, lda)) return false;
  if (triangle == 'L') {
    Blas<T>::Trsm('R', 'L', 'C', 'N', tail, head, 1, a, lda, a + head, lda);
    Blas<T>::Syrk('L', 'N', tail, head, -1, a + head, lda, 1, corner, lda);
  } else {
    Blas<T>::Trsm('L', 'U', 'C', 'N', head, tail, 1, a, lda, a + head * lda, lda);
    Blas<T>::Syrk('U', 'C', tail, head, -1, a + head * lda, lda, 1, corner, lda);
  }
  return FactorPositive(triangle, tail, corner, lda);
}

template <typename T>
struct Cholesky : Batch {
  void Run(int64_t index) {
    const bool lower = matrices.flags<TriangleFlags>().lower;
    T* a = At<T>(1, index, area);
    Copy(At<T>(0, index, area), area, a);
    KeepTriangle(a, n, lower);
    // LAPACK sees the transpose, whose factor is the transpose of the one wanted.
    const bool is_positive = FactorPositive(lower ? 'U' : 'L', n, a, n);
    // OpenBLAS doesn't notice NaN.
    if (!is_positive || std::isnan(std::real(a[area - 1]))) FillWithNan(a, area);
  }
};

template <typename T>
struct TriangularSolve : TriangularSystem {
  void Run(int64_t index) {
    T* x = At<T>(2, index, area);
    Copy(At<T>(1, index, area), area, x);
    // BLAS sees both matrices transposed, which swaps the sides and the triangles.
    const char operation = conjugate ? 'C' : transpose ? 'T' : 'N';
    Blas<T>::Trsm(left ? 'R' : 'L', lower ? 'U' : 'L', operation, unit_diagonal ? 'U' : 'N', n, m,
                  1, At<T>(0, index, order * order), order, x, n);
  }
};

// Goes by panels of columns. While the others take the last panel's update, the next is factored.
template <typename T>
struct Lu : Batch {
  void Run(int64_t index) {
    Transpose(At<T>(0, index, area), m, n, a.data());
    Factor();
    Transpose(a.data(), n, m, At<T>(1, index, area));
    int32_t* pivots = At<int32_t>(2, index, k);
    for (int64_t i = 0; i < k; ++i) pivots[i] = swaps[i] - 1;
    PivotsToPermutation(pivots, k, m, At<int32_t>(3, index, m));
  }

  void Factor() {
    if (k <= kLargestUnshared) return FactorPanel({0, n});
    const int64_t panels = (n + width - 1) / width;
    const int64_t steps = (k + width - 1) / width;
    FactorPanel(Panel(0));
    for (int64_t step = 0; step < std::min(steps, panels - 1); ++step) {
      ForEachTile(panels - step - 1, [&](int64_t later) {
        const Range columns = Panel(step + 1 + later);
        Update(Pivots(Panel(step)), columns);
        if (later == 0 && step + 1 < steps) FactorPanel(columns);
      });
    }
    ForEachTile(steps - 1, [&](int64_t step) { Swap({Panel(step).end, k}, Panel(step)); });
  }

  Range Panel(int64_t index) const { return {index * width, std::min((index + 1) * width, n)}; }
  Range Pivots(Range panel) const { return {panel.begin, std::min(panel.end, k)}; }
  T* Element(int64_t row, int64_t column) const { return &a[row + column * m]; }

  void FactorPanel(Range panel) {
    const int64_t first = panel.begin;
    Int info = 0;
    Call<T>(kGetrf, m - first, panel.size(), Element(first, first), m, &swaps[first], &info);
    // Among NaNs, OpenBLAS may pick a row that doesn't exist.
    for (int64_t i = first; i < Pivots(panel).end; ++i) {
      swaps[i] = std::clamp(swaps[i] + first, i + 1, m);
    }
  }

  void Swap(Range rows, Range columns) {
    Call<T>(kLaswp, columns.size(), Element(0, columns.begin), m, rows.begin + 1, rows.end,
            swaps.data(), 1);
  }

  void Update(Range done, Range columns) {
    Swap(done, columns);
    T* const top = Element(done.begin, columns.begin);
    Call<T>(kTrsm, 'L', 'L', 'N', 'U', done.size(), columns.size(), T{1},
            Element(done.begin, done.begin), m, top, m);
    Call<T>(kGemm, 'N', 'N', m - done.end, columns.size(), done.size(), T{-1},
            Element(done.end, done.begin), m, top, m, T{1}, Element(done.end, columns.begin), m);
  }

  // Products are quicker on wide panels, but threads need a dozen or more to share.
  static constexpr int64_t kNarrowestPanel = 64;
  static constexpr int64_t kWidestPanel = 256;
  static constexpr int64_t kLeastPanels = 12;

  int64_t width = std::clamp(Part(k, 0, kLeastPanels).size(), kNarrowestPanel, kWidestPanel);
  Array<T> a{area};
  Array<Int> swaps{k};  // Counted from 1.
};

HLOX_LIBRARY_FUNCTION(hlox_lapack_cholesky, RunWithRoutines<Cholesky>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_lu, RunWithRoutines<Lu>);
HLOX_LIBRARY_FUNCTION(hlox_lapack_triangular_solve, RunWithRoutines<TriangularSolve>);

}  // namespace
}  // namespace xla::lapack
