// Triangular solves with many right-hand sides, one in each lane. Strips of them are independent.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_SOLVE_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_SOLVE_H_

#include "xla/kernels/lapack/lanes/strips.h"

namespace xla::lapack::lanes {
namespace {

template <typename V>
struct StripSolve : TriangularSystem {
  using T = Element<V>;

  // Every system is turned into x * transpose(l) = b, where l is lower triangular.
  void Run(RunContext* context, int64_t index) {
    const View<T> a{At<T>(0, index, order * order), order, order, order, 1};
    const View<T> l = flip ? a.Transposed() : a;
    triangle.Pack(context, forwards ? l : l.UpsideDown().Mirrored());
    const View<T> b = InOrderOfSolving(At<T>(1, index, area));
    const View<T> x = InOrderOfSolving(At<T>(2, index, area));
    const int64_t strips = CeilDiv(b.rows, kStripRows<V>);
    const double cycles = StripCycles(order * (order / 2.0 + kTileColumns<V>));
    ParallelRanges(context, strips, cycles, [&](int64_t begin, int64_t end) {
      const Columns<V> columns(std::min(end - begin, kStripsAtOnce) * length);
      for (int64_t first = begin; first < end; first += kStripsAtOnce) {
        const int64_t count = std::min(end - first, kStripsAtOnce);
        const auto row = [&](int64_t i) { return (first + i) * kStripRows<V>; };
        for (int64_t i = 0; i < count; ++i) Pack(b.From(row(i), 0), columns.data() + i * length);
        Solve(context, columns.data(), count);
        for (int64_t i = 0; i < count; ++i) Unpack(columns.data() + i * length, x.From(row(i), 0));
      }
    });
  }

  View<T> InOrderOfSolving(T* data) const {
    const View<T> rows = SidesAsRows(*this, data);
    return forwards ? rows : rows.Mirrored();
  }

  void Solve(RunContext* context, Column<V>* strips, int64_t count) const {
    for (int64_t block = 0; block < order && !*context->cancelled; block += kBlockColumns) {
      const int64_t end = block + kBlockColumns;
      for (int64_t tile = block; tile < order; tile += kTileColumns<V>) {
        for (Column<V>* x = strips; x < strips + count * length; x += length) {
          if (tile > block) triangle.Eliminate(x, tile, block, std::min(tile, end));
          if (tile < end) triangle.Substitute(x, tile, unit_diagonal);
        }
      }
    }
  }

  // So many share each pass over the triangle.
  static constexpr int64_t kStripsAtOnce = 4;

  int64_t length = CeilDiv(order, kTileColumns<V>) * kTileColumns<V>;
  PackedTriangle<V> triangle{order};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_SOLVE_H_
