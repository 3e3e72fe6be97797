// A product with a few rows, such as a vector times a matrix. Memory sets its pace, so B is read
// once, in place and nearly in order, and is widened in registers.

#ifndef HLOX_XLA_KERNELS_DENSE_STREAM_PRODUCT_H_
#define HLOX_XLA_KERNELS_DENSE_STREAM_PRODUCT_H_

#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/packing.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

constexpr int kStreamSteps = 8;                 // The rows of B that are read side by side.
constexpr int64_t kStreamSumBytes = 16 << 10;   // Of C, which stays in the first-level cache.
constexpr int64_t kStreamAheadBytes = 4 << 10;  // At least so much is on its way from memory.

// A block of the depth, for some columns. A's rows are kMaxDepthBlock apart.
template <typename T, typename Source>
struct StreamBlock {
  const T* a;
  const Source* b;
  const int64_t* b_depth;
  T* c;
  const int64_t* c_rows;
  int64_t columns;
  int64_t ahead;  // From an element of B to the one to ask memory for.
};

template <int kRows, int kSteps, typename T, typename Source>
HLOX_INLINE void StreamSteps(const StreamBlock<T, Source>& block, int64_t k, bool accumulate) {
  const Source* b[kSteps];
  T* c[kRows];
  Vector<T> a[kRows][kSteps];
  HLOX_UNROLL for (int s = 0; s < kSteps; ++s) b[s] = block.b + block.b_depth[k + s];
  HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
    c[i] = block.c + block.c_rows[i];
    HLOX_UNROLL for (int s = 0; s < kSteps; ++s) {
      a[i][s] = block.a[i * kMaxDepthBlock + k + s] - Vector<T>{};
    }
  }
  const auto add_products = [&](int64_t n, auto... mask) __attribute__((always_inline)) {
    Vector<T> sums[kRows] = {};
    HLOX_UNROLL for (int s = 0; s < kSteps; ++s) {
      const Vector<T> row = Load(b[s] + n, mask...);
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) sums[i] += a[i][s] * row;
    }
    HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
      Store(c[i] + n, accumulate ? Load(c[i] + n, mask...) + sums[i] : sums[i], mask...);
    }
  };
  constexpr int64_t kLine = 64 / sizeof(Source);
  const int64_t columns = block.columns, ahead = block.ahead;
  int64_t n = 0;
  for (; n + kLanes<T> <= columns; n += kLanes<T>) {
    if (n % kLine == 0) {
      HLOX_UNROLL for (int s = 0; s < kSteps; ++s) __builtin_prefetch(b[s] + n + ahead, 0, 2);
    }
    add_products(n);
  }
  if (n < columns) add_products(n, FirstLanes<T>(columns - n));
}

template <int kRows, typename T, typename Source>
__attribute__((noinline)) void StreamRows(const StreamBlock<T, Source>& block, int64_t depth,
                                          bool accumulate) {
  int64_t k = 0;
  for (; k + kStreamSteps <= depth; k += kStreamSteps) {
    StreamSteps<kRows, kStreamSteps>(block, k, accumulate || k > 0);
  }
  for (; k < depth; ++k) StreamSteps<kRows, 1>(block, k, accumulate || k > 0);
}

template <typename T, typename Source>
void StreamProductOf(const ProductTask& task, const Source* b) {
  const Product& product = *task.product;
  const int64_t height = task.rows.end - task.rows.begin;
  alignas(64) T a[kMaxStreamRows * kMaxDepthBlock];
  OffsetTable<kMaxStreamRows, &Offsets::c> rows;
  OffsetTable<kMaxDepthBlock, &Offsets::b> steps;
  rows.Locate(*task.row_axes, task.rows.begin, height);
  const int64_t width = kStreamSumBytes / sizeof(T) / (height > 2 ? 4 : height);
  Cursor batch(*task.batch_axes, task.batches.begin);
  for (int64_t i = task.batches.begin; i < task.batches.end; ++i, batch.Advance(1)) {
    for (int64_t k = task.depth.begin; k < task.depth.end; k += product.depth_block) {
      const int64_t depth = std::min(product.depth_block, task.depth.end - k);
      steps.Locate(*task.depth_axes, k, depth);
      WithOperandType<T>(product.a.type, task.a, [&](const auto* from) {
        PackRows(task, from + batch.at().a, rows.a, height, steps.a, k, depth, a, kMaxDepthBlock);
      });
      for (int64_t n = task.columns.begin; n < task.columns.end; n += width) {
        const int64_t columns = std::min(width, task.columns.end - n);
        const int64_t turns = CeilDiv(kStreamAheadBytes, kStreamSteps * columns * sizeof(Source));
        const StreamBlock<T, Source> block = {a,
                                              b + batch.at().b + n,
                                              steps.other,
                                              static_cast<T*>(task.c) + batch.at().c + n,
                                              rows.other,
                                              columns,
                                              turns * kStreamSteps * task.depth_axes->each()[0].b};
        constexpr std::array kByHeight = {StreamRows<1, T, Source>, StreamRows<2, T, Source>,
                                          StreamRows<3, T, Source>, StreamRows<4, T, Source>};
        static_assert(kByHeight.size() == kMaxStreamRows);
        kByHeight[height - 1](block, depth, k != task.depth.begin);
      }
    }
  }
}

// The task's depth must not be empty.
template <typename T>
void StreamProduct(const ProductTask& task) {
  WithOperandType<T>(task.product->b.type, task.b,
                     [&](const auto* b) { StreamProductOf<T>(task, b); });
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_STREAM_PRODUCT_H_
