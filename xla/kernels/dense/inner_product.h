// A product with few columns, as inner products along the depth. It reads A once, in place, which
// makes a matrix-vector product as fast as memory.

#ifndef HLOX_XLA_KERNELS_DENSE_INNER_PRODUCT_H_
#define HLOX_XLA_KERNELS_DENSE_INNER_PRODUCT_H_

#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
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

// Some rows and columns of C, over one block of the depth.
template <typename T, typename Source>
struct InnerBlock {
  const Source* a;
  const T* b;
  T* c;
  const int64_t* a_rows;
  const int64_t* c_rows;
  int64_t rows;
  Offsets column_stride;
  const DepthRuns* depth;
  bool accumulate;
};

template <int kColumns, typename T, typename Source>
__attribute__((noinline)) void MultiplyInner(const InnerBlock<T, Source>& block,
                                             int64_t first_column) {
  const Offsets stride = block.column_stride;
  const T* b = block.b + first_column * stride.b;
  T* c = block.c + first_column * stride.c;
  for (int64_t m = 0; m < block.rows; m += kInnerRows) {
    const Source* a[kInnerRows];
    Vector<T> sums[kColumns][kInnerRows];
    HLOX_UNROLL for (int i = 0; i < kInnerRows; ++i) {
      // A low tile repeats its last row, and drops the extra sums.
      a[i] = block.a + block.a_rows[std::min(m + i, block.rows - 1)];
      HLOX_UNROLL for (int j = 0; j < kColumns; ++j) sums[j][i] = Vector<T>{};
    }
    for (int r = 0; r < block.depth->count; ++r) {
      const DepthRuns::Run run = block.depth->runs[r];
      const auto add_products = [&](int64_t k, auto... mask) __attribute__((always_inline)) {
        Vector<T> columns[kColumns];
        HLOX_UNROLL for (int j = 0; j < kColumns; ++j) {
          columns[j] = Load(b + j * stride.b + run.b + k, mask...);
        }
        HLOX_UNROLL for (int i = 0; i < kInnerRows; ++i) {
          const Vector<T> row = Load(a[i] + run.a + k, mask...);
          HLOX_UNROLL for (int j = 0; j < kColumns; ++j) sums[j][i] += row * columns[j];
        }
      };
      int64_t k = 0;
      for (; k + kLanes<T> <= run.length; k += kLanes<T>) add_products(k);
      if (k < run.length) add_products(k, FirstLanes<T>(run.length - k));
    }
    HLOX_UNROLL for (int j = 0; j < kColumns; ++j) {
      T totals[kInnerRows];
      SumLanes<T>(sums[j], totals);
      HLOX_UNROLL for (int i = 0; i < kInnerRows; ++i) {
        if (i > 0 && m + i >= block.rows) break;
        T& to = c[block.c_rows[m + i] + j * stride.c];
        to = block.accumulate ? to + totals[i] : totals[i];
      }
    }
  }
}

template <typename T, typename Source>
void MultiplyInnerColumns(const InnerBlock<T, Source>& block, Range columns) {
  for (int64_t n = columns.begin, count; n < columns.end; n += count) {
    const int64_t left = columns.end - n;
    count = left <= kInnerColumns ? left : std::min<int64_t>(kInnerColumns, (left + 1) / 2);
    if (count == 1) MultiplyInner<1>(block, n);
    if (count == 2) MultiplyInner<2>(block, n);
    if (count == 3) MultiplyInner<3>(block, n);
    if (count > 3) MultiplyInner<kInnerColumns>(block, n);
  }
}

template <typename T, typename Source>
void InnerProductOf(const ProductTask& task, const Source* a) {
  const Product& product = *task.product;
  OffsetTable<kRowBlock, &Offsets::c> rows;
  DepthRuns depth;
  InnerBlock<T, Source> block;
  block.a_rows = rows.a;
  block.c_rows = rows.other;
  block.column_stride = Strides(product.columns);
  block.depth = &depth;
  // With several passes for the columns, the later ones should find A in the first-level cache.
  const bool rereads = product.columns.size > kInnerColumns && task.depth_axes->size > 128;
  const int64_t row_block = rereads ? 2 * kInnerRows : kRowBlock;
  Cursor cursor(*task.depth_axes, task.depth.begin);
  int64_t k = task.depth.begin;
  do {  // An empty depth still writes its zeros.
    block.accumulate = k != task.depth.begin;
    k += depth.Take(cursor, std::min(product.depth_block, task.depth.end - k));
    Cursor batch(*task.batch_axes, task.batches.begin);
    for (int64_t i = task.batches.begin; i < task.batches.end; ++i, batch.Advance(1)) {
      block.a = a + batch.at().a;
      block.b = static_cast<const T*>(task.b) + batch.at().b;
      block.c = static_cast<T*>(task.c) + batch.at().c;
      for (int64_t m = task.rows.begin; m < task.rows.end; m += row_block) {
        block.rows = std::min(row_block, task.rows.end - m);
        rows.Locate(*task.row_axes, m, block.rows);
        MultiplyInnerColumns(block, task.columns);
      }
    }
  } while (k < task.depth.end);
}

template <typename T>
void InnerProduct(const ProductTask& task) {
  WithOperandType<T>(task.product->a.type, task.a,
                     [&](const auto* a) { InnerProductOf<T>(task, a); });
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_INNER_PRODUCT_H_
