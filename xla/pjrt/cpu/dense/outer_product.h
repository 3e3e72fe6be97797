// A product as a sum of outer products, blocked for the caches. A block of B stays in the
// second-level cache while strips of A pass over it. Either is packed only where that pays.

#ifndef HLOX_XLA_PJRT_CPU_DENSE_OUTER_PRODUCT_H_
#define HLOX_XLA_PJRT_CPU_DENSE_OUTER_PRODUCT_H_

#include "xla/pjrt/cpu/dense/copy.h"
#include "xla/pjrt/cpu/dense/cursor.h"
#include "xla/pjrt/cpu/dense/kernels.h"
#include "xla/pjrt/cpu/dense/tile.h"
#include "xla/pjrt/cpu/dense/vector.h"

namespace xla::cpu::dense {
namespace {

template <typename T>
class OuterProductLoops {
 public:
  HLOX_INLINE explicit OuterProductLoops(const ProductTask& task)
      : task_(task), product_(*task.product) {
    const int64_t rows = task.rows.end - task.rows.begin;
    const int64_t columns = task.columns.end - task.columns.begin;
    const int64_t depth = task.depth.end - task.depth.begin;
    ChooseTile(rows, columns);
    depth_block_ = std::min(depth, product_.depth_block);
    column_block_ = columns;
    if (const int64_t bytes = RoundUp(columns, kMaxTileVectors * kLanes<T>) * depth_block_ * kSize;
        bytes > kBlockBytes - depth_block_ * kColumnGrainBytes) {
      const int64_t most_panels =
          std::max<int64_t>(kBlockBytes / (depth_block_ * kSize * width_), 1);
      const int64_t panels = CeilDiv(columns, width_);
      column_block_ = CeilDiv(panels, CeilDiv(panels, most_panels)) * width_;
    }
    ChoosePacking(rows, columns);
  }

  HLOX_INLINE void Run() {
    Cursor batch(*task_.batch_axes, task_.batches.begin);
    for (int64_t i = task_.batches.begin; i < task_.batches.end; ++i, batch.Advance(1)) {
      for (int64_t n = task_.columns.begin; n < task_.columns.end; n += column_block_) {
        const int64_t columns = std::min(column_block_, task_.columns.end - n);
        const Offsets at = {batch.at().a, batch.at().b + n * product_.columns.stride.b,
                            batch.at().c + n};
        if (depth_block_ == 0) Clear(at, columns);
        for (int64_t k = task_.depth.begin; k < task_.depth.end; k += depth_block_) {
          MultiplyBlock(at, columns, k, std::min(depth_block_, task_.depth.end - k));
        }
      }
    }
  }

 private:
  static constexpr int64_t kSize = sizeof(T);
  static constexpr Type kType = kSize == 4 ? Type::kF32 : Type::kF64;

  HLOX_INLINE void ChooseTile(int64_t rows, int64_t columns) {
    // With 16 registers the best tile is 6 by 2 vectors, but fewer rows leave room for more.
    int vectors = kMaxTileVectors;
    if (kRegisters == 16) vectors = rows <= TileRows(4) ? 4 : rows <= TileRows(3) ? 3 : 2;
    vectors_ = std::min<int64_t>(vectors, CeilDiv(columns, kLanes<T>));
    width_ = vectors_ * kLanes<T>;
    constexpr int kTileRows[] = {0, TileRows(1), TileRows(2), TileRows(3), TileRows(4)};
    tile_rows_ = kTileRows[vectors_];
  }

  HLOX_INLINE void ChoosePacking(int64_t rows, int64_t columns) {
    const Offsets& depth_stride = task_.depth_axes->axis[0].stride;
    // Rows that are far apart fall into few cache sets, and the prefetcher does not follow them.
    const bool b_is_spread = std::abs(depth_stride.b) > width_ &&
                             std::abs(depth_stride.b) * depth_block_ * kSize > (32 << 10);
    const bool a_is_spread = std::abs(depth_stride.a) * kSize > (256) &&
                             std::abs(depth_stride.a) * depth_block_ * kSize > (32 << 10);
    pack_b_ = product_.b.type != kType || (product_.columns.stride.b != 1 && columns > 1) ||
              (b_is_spread && rows > (24));
    pack_a_ = product_.a.type != kType ||
              (a_is_spread && columns > (64) && task_.row_axes->axis[0].stride.a == 1);
    if (pack_a_ || pack_b_) workspace_ = &ThreadWorkspace();
    if (pack_b_) FillTable(packed_b_depth_, depth_block_, 0, width_);
    if (pack_a_) {
      // An odd number of cache lines spreads the rows over the cache's sets.
      packed_a_stride_ = (CeilDiv(depth_block_ * kSize, 64) | 1) * 64 / kSize;
      FillTable(packed_a_rows_, kRowBlock, 0, packed_a_stride_);
      FillTable(packed_a_depth_, depth_block_, 0, 1);
    }
  }

  // These rows see nothing but padding.
  void Clear(Offsets at, int64_t columns) {
    Cursor row(*task_.row_axes, task_.rows.begin);
    for (int64_t i = task_.rows.begin; i < task_.rows.end; ++i, row.Advance(1)) {
      std::memset(static_cast<T*>(task_.c) + at.c + row.at().c, 0, columns * kSize);
    }
  }

  HLOX_INLINE void MultiplyBlock(Offsets at, int64_t columns, int64_t k, int64_t depth) {
    depth_.Locate(*task_.depth_axes, k, depth);
    Strip<T> whole;
    whole.depth = depth;
    whole.accumulate = k != task_.depth.begin;
    whole.c = static_cast<T*>(task_.c) + at.c;
    whole.a = pack_a_ ? packed_a() : static_cast<const T*>(task_.a) + at.a;
    whole.a_depth = pack_a_ ? packed_a_depth_ : depth_.a;
    whole.b = pack_b_ ? packed_b() : static_cast<const T*>(task_.b) + at.b;
    whole.b_depth = pack_b_ ? packed_b_depth_ : depth_.other;
    whole.b_panel_stride = pack_b_ ? depth * width_ : width_;
    whole.panels = static_cast<uint32_t>(columns) / static_cast<uint32_t>(width_);
    whole.last_lanes = 0;
    if (pack_b_) {
      WithOperandType<T>(product_.b.type, task_.b,
                         [&](const auto* b) { PackB(b + at.b, columns, depth); });
    }

    const int rest_columns = columns - whole.panels * width_;
    const int rest_vectors = CeilDiv(rest_columns, kLanes<T>);
    Strip<T> rest = whole;
    rest.b += whole.panels * whole.b_panel_stride;
    rest.c += whole.panels * width_;
    rest.panels = 1;
    rest.last_lanes = rest_columns % kLanes<T>;

    for (int64_t m = task_.rows.begin; m < task_.rows.end; m += kRowBlock) {
      const int rows = std::min(kRowBlock, task_.rows.end - m);
      rows_.Locate(*task_.row_axes, m, rows);
      if (pack_a_) {
        WithOperandType<T>(product_.a.type, task_.a,
                           [&](const auto* a) { PackA(a + at.a, rows, depth); });
      }
      for (int i = 0, height; i < rows; i += height) {
        // Two tiles of middling height are faster than a full one and a low one.
        const int left = rows - i;
        height = left <= tile_rows_ ? left : std::min(tile_rows_, (left + 1) / 2);
        whole.a_rows = rest.a_rows = (pack_a_ ? packed_a_rows_ : rows_.a) + i;
        whole.c_rows = rest.c_rows = rows_.other + i;
        if (whole.panels) FindStripFunction<T>(height, vectors_, false)(whole);
        if (rest_columns) FindStripFunction<T>(height, rest_vectors, rest.last_lanes)(rest);
      }
    }
  }

  // Packs B as [panel][depth][width_].
  template <typename Source>
  __attribute__((noinline)) void PackB(const Source* b, int64_t columns, int64_t depth) {
    const int64_t step = product_.columns.stride.b;
    if (step != 1 && task_.depth_axes->axis[0].stride.b == 1) {
      int64_t starts[kMaxTileVectors * kLanes<T> + kTableSlack];
      FillTable(starts, width_, 0, step);
      for (int64_t k = 0, run; k < depth; k += run) {
        run = ContiguousRun(*task_.depth_axes, depth_.other + k, depth - k);
        for (int64_t n = 0; n < columns; n += width_) {
          TransposeRuns(
              Runs{b + n * step + depth_.other[k], starts, std::min(width_, columns - n), run},
              packed_b() + n * depth + k * width_, width_);
        }
      }
      return;
    }
    // A few rows at a time, so that B is read nearly in order.
    const int64_t kRowsAtOnce = (8);
    for (int64_t k = 0; k < depth; k += kRowsAtOnce) {
      for (int64_t n = 0; n < columns; n += width_) {
        CopyRuns(Runs{b + n * step, depth_.other + k, std::min(kRowsAtOnce, depth - k),
                      std::min(width_, columns - n)},
                 step, packed_b() + n * depth + k * width_, width_);
      }
    }
  }

  // Packs A as [row][packed_a_stride_].
  template <typename Source>
  __attribute__((noinline)) void PackA(const Source* a, int64_t rows, int64_t depth) {
    const int64_t step = task_.depth_axes->axis[0].stride.a;
    if (step != 1 && task_.row_axes->axis[0].stride.a == 1) {
      for (int64_t m = 0, run; m < rows; m += run) {
        run = ContiguousRun(*task_.row_axes, rows_.a + m, rows - m);
        TransposeRuns(Runs{a + rows_.a[m], depth_.a, depth, run}, packed_a() + m * packed_a_stride_,
                      packed_a_stride_);
      }
      return;
    }
    Cursor cursor(*task_.depth_axes, depth_.begin);
    for (int64_t k = 0, run; k < depth; k += run, cursor.Advance(run)) {
      run = std::min(cursor.run(), depth - k);
      CopyRuns(Runs{a + depth_.a[k], rows_.a, rows, run}, step, packed_a() + k, packed_a_stride_);
    }
  }

  HLOX_INLINE T* packed_a() { return reinterpret_cast<T*>(workspace_->packed_a); }
  HLOX_INLINE T* packed_b() { return reinterpret_cast<T*>(workspace_->packed_b); }

  const ProductTask& task_;
  const Product& product_;
  int tile_rows_, vectors_;
  int64_t width_;  // Of a tile, in elements.
  int64_t depth_block_, column_block_;
  bool pack_a_, pack_b_;
  Workspace* workspace_ = nullptr;
  int64_t packed_a_stride_ = 0;
  OffsetTable<kRowBlock, &Offsets::c> rows_;
  OffsetTable<kMaxDepthBlock, &Offsets::b> depth_;
  int64_t packed_a_rows_[kRowBlock + kTableSlack];
  int64_t packed_a_depth_[kMaxDepthBlock + kTableSlack];
  int64_t packed_b_depth_[kMaxDepthBlock + kTableSlack];
};

template <typename T>
void OuterProduct(const ProductTask& task) {
  OuterProductLoops<T>(task).Run();
}

}  // namespace
}  // namespace xla::cpu::dense

#endif  // HLOX_XLA_PJRT_CPU_DENSE_OUTER_PRODUCT_H_
