// Triangular solves with one right-hand side, or a few in turn. Each reads the triangle once, where
// it lies and along its rows, so vectors run over the unknowns.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_VECTOR_SOLVE_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_VECTOR_SOLVE_H_

#include "xla/kernels/lapack/lanes/matrices.h"

namespace xla::lapack::lanes {
namespace {

template <typename V>
struct VectorSolve : TriangularSystem {
  using T = Element<V>;

  void Run(RunContext*, int64_t index) {
    const View<T> b = SidesAsRows(*this, At<T>(1, index, area));
    const View<T> result = SidesAsRows(*this, At<T>(2, index, area));
    for (int64_t side = 0; side < b.rows; ++side) {
      for (int64_t i = 0; i < order; ++i) x[i] = b(side, i);
      Solve(At<T>(0, index, order * order));
      for (int64_t i = 0; i < order; ++i) result(side, i) = x[i];
    }
  }

  // The unknowns are found kRows at a time. Any short block is the one that no other meets: the
  // first where rows are equations, and the last where they are columns of the system.
  void Solve(T* a) {
    const View<T> system{a, order, order, flip ? 1 : order, flip ? order : 1};
    for (int64_t done = 0; done < order;) {
      const int64_t left_over = order - done;
      const int64_t size = flip ? std::min<int64_t>(left_over, kRows) : (left_over - 1) % kRows + 1;
      const int64_t first = forwards ? done : left_over - size;
      const Range beside = lower ? Range{0, first} : Range{first + size, order};
      if (!flip && beside.size() > 0) TakeKnownTerms(a + first * order, beside, &x[first]);
      SolveBlock(system.From(first, first).Corner(size, size), &x[first]);
      if (flip && beside.size() > 0) TakeTermsFromOthers(a + first * order, &x[first], beside);
      done += size;
    }
  }

  void SolveBlock(View<T> a, T* block) const {
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t i = forwards ? step : a.rows - 1 - step;
      const int64_t first = forwards ? 0 : i + 1;
      T sum = block[i];
      for (int64_t j = first; j < first + step; ++j) sum -= a(i, j) * block[j];
      block[i] = unit_diagonal ? sum : sum / a(i, i);
    }
  }

  // Calls `body(i, mask...)` on each vector of a range. Only a short one has a mask.
  template <typename Body>
  static HLOX_INLINE void ForEachVector(Range range, Body body) {
    int64_t i = range.begin;
    for (; i + kLanes<V> <= range.end; i += kLanes<V>) body(i);
    if (i < range.end) body(i, dense::FirstLanes<T>(range.end - i));
  }

  void TakeKnownTerms(const T* rows, Range known, T* block) const {
    V sums[kRows] = {};
    ForEachVector(known, [&, step = order](int64_t i, auto... mask) {
      const V values = dense::Load(&x[i], mask...);
      HLOX_UNROLL for (int r = 0; r < kRows; ++r) {
        sums[r] = MulAdd(dense::Load(rows + r * step + i, mask...), values, sums[r]);
      }
    });
    T totals[kRows];
    dense::SumLanes<T>(sums, totals);
    for (int r = 0; r < kRows; ++r) block[r] -= totals[r];
  }

  void TakeTermsFromOthers(const T* rows, const T* block, Range others) const {
    V values[kRows];
    for (int r = 0; r < kRows; ++r) values[r] = Splat<V>(block[r]);
    ForEachVector(others, [&, step = order, unknowns = x.data()](int64_t i, auto... mask) {
      V sum{};
      HLOX_UNROLL for (int r = 0; r < kRows; ++r) {
        sum = MulAdd(dense::Load(rows + r * step + i, mask...), values[r], sum);
      }
      dense::Store(unknowns + i, dense::Load(unknowns + i, mask...) - sum, mask...);
    });
  }

  static constexpr int kRows = 4;

  Array<T> x{order};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_VECTOR_SOLVE_H_
