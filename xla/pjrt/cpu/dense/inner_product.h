// A product with few columns, as inner products along the depth. It reads A once, in place, which
// makes a matrix-vector product as fast as memory.

#ifndef HLOX_XLA_PJRT_CPU_DENSE_INNER_PRODUCT_H_
#define HLOX_XLA_PJRT_CPU_DENSE_INNER_PRODUCT_H_

#include "xla/pjrt/cpu/dense/cursor.h"
#include "xla/pjrt/cpu/dense/kernels.h"
#include "xla/pjrt/cpu/dense/vector.h"

namespace xla::cpu::dense {
namespace {

constexpr int kInnerRows = 4;
constexpr int kInnerColumns = kRegisters == 32 ? 4 : 3;

// A block of the depth, as runs that are contiguous in both operands.
struct DepthRuns {
  static constexpr int kCapacity = 64;
  struct Run {
    int64_t a, b, length;
  };

  // Takes up to `limit` positions from the cursor, and returns how many.
  HLOX_INLINE int64_t Take(Cursor& cursor, int64_t limit) {
    int64_t taken = 0;
    for (count = 0; count < kCapacity && taken < limit; ++count) {
      const int64_t length = std::min(cursor.run(), limit - taken);
      runs[count] = {cursor.at().a, cursor.at().b, length};
      cursor.Advance(length);
      taken += length;
    }
    return taken;
  }

  Run runs[kCapacity];
  int count;
};

template <typename T, typename Source>
struct InnerTile {
  const Source* a[kInnerRows];
  const T* b;
  T* c[kInnerRows];
  Offsets column_stride;
  bool accumulate;
};

template <int kColumns, typename T, typename Source, typename... MaybeMask>
HLOX_INLINE void AddProducts(const InnerTile<T, Source>& tile, int64_t a, int64_t b,
                             Vector<T> (&sums)[kColumns][kInnerRows], MaybeMask... mask) {
  Vector<T> columns[kColumns];
  HLOX_UNROLL for (int j = 0; j < kColumns; ++j) {
    columns[j] = Load(tile.b + j * tile.column_stride.b + b, mask...);
  }
  HLOX_UNROLL for (int i = 0; i < kInnerRows; ++i) {
    const Vector<T> row = Load(tile.a[i] + a, mask...);
    HLOX_UNROLL for (int j = 0; j < kColumns; ++j) sums[j][i] += row * columns[j];
  }
}

template <int kColumns, typename T, typename Source>
__attribute__((noinline)) void MultiplyInnerTile(const InnerTile<T, Source>& tile,
                                                 const DepthRuns& depth, int rows) {
  Vector<T> sums[kColumns][kInnerRows];
  HLOX_UNROLL for (int j = 0; j < kColumns; ++j) {
    HLOX_UNROLL for (int i = 0; i < kInnerRows; ++i) sums[j][i] = Vector<T>{};
  }
  for (int r = 0; r < depth.count; ++r) {
    const DepthRuns::Run run = depth.runs[r];
    int64_t k = 0;
    for (; k + kLanes<T> <= run.length; k += kLanes<T>) {
      AddProducts<kColumns>(tile, run.a + k, run.b + k, sums);
    }
    if (k < run.length) {
      AddProducts<kColumns>(tile, run.a + k, run.b + k, sums, FirstLanes<T>(run.length - k));
    }
  }
  T totals[kColumns][kInnerRows];
  HLOX_UNROLL for (int j = 0; j < kColumns; ++j) SumLanes<T>(sums[j], totals[j]);
  for (int i = 0; i < rows; ++i) {
    HLOX_UNROLL for (int j = 0; j < kColumns; ++j) {
      T& to = tile.c[i][j * tile.column_stride.c];
      to = tile.accumulate ? to + totals[j][i] : totals[j][i];
    }
  }
}

template <typename T, typename Source>
void MultiplyInnerBlock(const ProductTask& task, const Source* a, Offsets at,
                        const DepthRuns& depth, bool accumulate) {
  InnerTile<T, Source> tile;
  tile.column_stride = task.product->columns.stride;
  tile.accumulate = accumulate;
  Cursor row(*task.row_axes, task.rows.begin);
  for (int64_t m = task.rows.begin; m < task.rows.end; m += kInnerRows) {
    const int rows = std::min<int64_t>(kInnerRows, task.rows.end - m);
    // A low tile repeats its last row, and drops the extra sums.
    for (int i = 0; i < kInnerRows; ++i) {
      tile.a[i] = a + at.a + row.at().a;
      tile.c[i] = static_cast<T*>(task.c) + at.c + row.at().c;
      if (m + i + 1 < task.rows.end) row.Advance(1);
    }
    tile.b = static_cast<const T*>(task.b) + at.b;
    for (int64_t left = task.columns.end - task.columns.begin; left > 0;) {
      const int columns =
          left <= kInnerColumns ? left : std::min<int>(kInnerColumns, (left + 1) / 2);
      if (columns == 1) MultiplyInnerTile<1>(tile, depth, rows);
      if (columns == 2) MultiplyInnerTile<2>(tile, depth, rows);
      if (columns == 3) MultiplyInnerTile<3>(tile, depth, rows);
      if (columns > 3) MultiplyInnerTile<kInnerColumns>(tile, depth, rows);
      left -= columns;
      tile.b += columns * tile.column_stride.b;
      for (T*& c : tile.c) c += columns * tile.column_stride.c;
    }
  }
}

template <typename T>
void InnerProduct(const ProductTask& task) {
  const Product& product = *task.product;
  DepthRuns depth;
  Cursor batch(*task.batch_axes, task.batches.begin);
  for (int64_t i = task.batches.begin; i < task.batches.end; ++i, batch.Advance(1)) {
    const Offsets at = {batch.at().a, batch.at().b + task.columns.begin * product.columns.stride.b,
                        batch.at().c + task.columns.begin * product.columns.stride.c};
    Cursor cursor(*task.depth_axes, task.depth.begin);
    int64_t k = task.depth.begin;
    do {  // An empty depth still writes its zeros.
      const bool accumulate = k != task.depth.begin;
      k += depth.Take(cursor, std::min(product.depth_block, task.depth.end - k));
      WithOperandType<T>(product.a.type, task.a, [&](const auto* a) {
        MultiplyInnerBlock<T>(task, a, at, depth, accumulate);
      });
    } while (k < task.depth.end);
  }
}

}  // namespace
}  // namespace xla::cpu::dense

#endif  // HLOX_XLA_PJRT_CPU_DENSE_INNER_PRODUCT_H_
