// Cholesky and LU factors, and triangular solves. They round as the plain loops of ../small.cc do,
// so a small matrix gives the same bits alone as in a batch.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_ELIMINATIONS_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_ELIMINATIONS_H_

#include "xla/kernels/lapack/lanes/matrices.h"

namespace xla::lapack::lanes {
namespace {

template <typename V>
struct Cholesky : Batch {
  void Run(Group group) {
    matrix.Load(buffers[0], group);
    const View<V> a = matrices.flags<TriangleFlags>().lower ? matrix : matrix.Transposed();
    Mask<V> failed{};
    for (int64_t j = 0; j < a.rows; ++j) {
      for (int64_t i = j; i < a.rows; ++i) {
        V sum = a(i, j);
        for (int64_t p = 0; p < j; ++p) sum -= a(i, p) * a(j, p);
        if (i == j) {
          failed |= ~(sum > 0);
          a(j, j) = Sqrt(sum);
        } else {
          a(i, j) = sum / a(j, j);
          a(j, i) = V{};
        }
      }
    }
    a.SetToNanWhere(failed);
    matrix.Store(buffers[1], group);
  }

  Matrix<V> matrix{n, n};
};

template <typename V>
struct TriangularSolve : TriangularSystem {
  void Run(Group group) {
    triangle.Load(buffers[0], group);
    sides.Load(buffers[1], group);
    const View<V> a = flip ? triangle.Transposed() : triangle;
    const View<V> x = SidesAsRows(*this, sides.data).Transposed();
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t i = forwards ? step : a.rows - 1 - step;
      const int64_t first = forwards ? 0 : i + 1;
      for (int64_t system = 0; system < x.columns; ++system) {
        V sum = x(i, system);
        for (int64_t j = first; j < first + step; ++j) sum -= a(i, j) * x(j, system);
        x(i, system) = unit_diagonal ? sum : sum / a(i, i);
      }
    }
    sides.Store(buffers[2], group);
  }

  Matrix<V> triangle{order, order};
  Matrix<V> sides{m, n};
};

template <typename V>
struct Lu : Batch {
  void Run(Group group) {
    matrix.Load(buffers[0], group);
    const View<V> a = matrix;
    for (int64_t i = 0; i < m; ++i) permutation[i] = Splat<V>(i);
    for (int64_t j = 0; j < k; ++j) {
      pivots[j] = FindPivot(j);
      for (int64_t i = j + 1; i < a.rows; ++i) {
        const Mask<V> is_pivot = pivots[j] == Splat<V>(i);
        a.Transposed().SwapColumnsWhere(is_pivot, j, i);
        SwapWhere(is_pivot, permutation[j], permutation[i]);
      }
      const V divisor = a(j, j) == 0 ? Splat<V>(1) : a(j, j);
      for (int64_t i = j + 1; i < a.rows; ++i) {
        const V factor = a(i, j) /= divisor;
        for (int64_t column = j + 1; column < a.columns; ++column) {
          a(i, column) -= factor * a(j, column);
        }
      }
    }
    matrix.Store(buffers[1], group);
    pivots.StoreIndices(buffers[2], group);
    permutation.StoreIndices(buffers[3], group);
  }

  // The first of the largest elements of a column, from the diagonal down.
  V FindPivot(int64_t j) const {
    V pivot = Splat<V>(j);
    V largest = Abs(matrix(j, j));
    for (int64_t i = j + 1; i < m; ++i) {
      const V size = Abs(matrix(i, j));
      pivot = size > largest ? Splat<V>(i) : pivot;
      largest = Max(size, largest);
    }
    return pivot;
  }

  Matrix<V> matrix{m, n};
  Matrix<V> pivots{1, k};
  Matrix<V> permutation{1, m};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_ELIMINATIONS_H_
