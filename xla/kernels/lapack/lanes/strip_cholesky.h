// The Cholesky factor of a large matrix, a block of columns at a time. Each strip of the factor
// solves a triangular system whose triangle is the strips above it.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_CHOLESKY_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_CHOLESKY_H_

#include "xla/kernels/lapack/lanes/strips.h"

namespace xla::lapack::lanes {
namespace {

template <typename V>
struct StripCholesky : Batch {
  using T = Element<V>;

  void Run(RunContext* context, int64_t index) {
    l.Pack(context, AsLower(At<T>(0, index, area)));
    T* const result = At<T>(1, index, area);
    for (int64_t block = 0; block < n; block += kBlockColumns) {
      if (*context->cancelled) return;
      if (!FactorBlock(context, block)) {
        return void(std::fill_n(result, area, Limits<V>::quiet_NaN()));
      }
    }
    l.ForEachStrip(context, [&](int64_t strip) {
      Unpack(l.Strip(strip), l.Part(AsLower(result), strip));
      for (int64_t row = strip * kRows; row < std::min((strip + 1) * kRows, n); ++row) {
        std::fill(result + row * n + (lower ? row + 1 : 0), result + row * n + (lower ? n : row),
                  0);
      }
    });
  }

  View<T> AsLower(T* data) const { return {data, n, n, lower ? n : 1, lower ? 1 : n}; }

  // Returns whether the matrix is positive definite so far.
  bool FactorBlock(RunContext* context, int64_t block) {
    const int64_t end = std::min(block + kBlockColumns, n);
    const int64_t first_below = CeilDiv(end, kRows);
    for (int64_t strip = block / kRows; strip < first_below; ++strip) {
      SolveStrip(strip, block, strip * kRows);
      if (!FactorCorner(strip, block)) return false;
    }
    const int64_t below = l.strips - first_below;
    const double solve_cycles = StripCycles(kBlockColumns * kBlockColumns / 2);
    ParallelRanges(context, below, solve_cycles, [&](int64_t begin, int64_t last) {
      for (int64_t i = begin; i < last; ++i) SolveStrip(first_below + i, block, end);
    });

    // The rest of the triangle is updated in squares, which are numbered row by row.
    const int64_t side = CeilDiv(below, kSquareStrips);
    const double square_cycles = StripCycles(kSquareStrips * kSquareStrips * kRows * kBlockColumns);
    ParallelRanges(context, side * (side + 1) / 2, square_cycles, [&](int64_t begin, int64_t last) {
      for (int64_t i = begin; i < last && !*context->cancelled; ++i) {
        int64_t row = 0, column = i;
        for (; column > row; ++row) column -= row + 1;
        UpdateSquare(first_below + row * kSquareStrips, first_below + column * kSquareStrips,
                     block);
      }
    });
    return true;
  }

  void SolveStrip(int64_t strip, int64_t block, int64_t end) {
    for (int64_t tile = block; tile < end; tile += kTileColumns<V>) {
      if (tile > block) l.Eliminate(l.Strip(strip), tile, block, tile);
      l.Substitute(l.Strip(strip), tile, /*unit_diagonal=*/false);
    }
  }

  // The columns in which a strip crosses the diagonal.
  bool FactorCorner(int64_t strip, int64_t block) {
    Column<V>* const x = l.Strip(strip);
    const int64_t first = strip * kRows;
    for (int64_t column = first; column < std::min(first + kRows, n); ++column) {
      const int offset = column % kTileColumns<V>;
      if (offset == 0 && column > block) l.Eliminate(x, column, block, column);
      const Column<V> rest = l.Remainder(x, column - offset, offset);
      if (!(rest[column - first] > 0)) return false;
      const T root = std::sqrt(rest[column - first]);
      for (int v = 0; v < kStripVectors; ++v) x[column].vectors[v] = rest.vectors[v] / root;
      *l.Address(column, column) = root;
    }
    return true;
  }

  // The square's first row is in the strip `top`, and its first column is that of the strip `left`.
  void UpdateSquare(int64_t top, int64_t left, int64_t block) {
    const int64_t end = std::min((left + kSquareStrips) * kRows, n);
    const int64_t bottom = std::min(top + kSquareStrips, l.strips);
    for (int64_t tile = left * kRows; tile < end; tile += kTileColumns<V>) {
      for (int64_t strip = std::max(top, tile / kRows); strip < bottom; ++strip) {
        l.Eliminate(l.Strip(strip), tile, block, block + kBlockColumns);
      }
    }
  }

  static constexpr int64_t kRows = kStripRows<V>;
  static constexpr int64_t kSquareStrips = 4;

  bool lower = matrices.flags<TriangleFlags>().lower;
  PackedTriangle<V> l{n};
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_STRIP_CHOLESKY_H_
