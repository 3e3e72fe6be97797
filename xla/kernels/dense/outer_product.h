// A product as a sum of outer products, blocked for the caches. A block of B stays in the
// second-level cache while strips of A pass over it. Either is packed only where that pays.

#ifndef HLOX_XLA_KERNELS_DENSE_OUTER_PRODUCT_H_
#define HLOX_XLA_KERNELS_DENSE_OUTER_PRODUCT_H_

#include "xla/kernels/dense/copy.h"
#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/pairs.h"
#include "xla/kernels/dense/tile.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

template <typename T>
class OuterProductLoops {
 public:
  HLOX_INLINE explicit OuterProductLoops(const ProductTask& task)
      : task_(task), product_(*task.product) {
    const int64_t rows = task.rows.end - task.rows.begin;
    const int64_t columns = task.columns.end - task.columns.begin;
    ChooseTile(rows, columns);
    ChooseBlocks(columns, task.depth.end - task.depth.begin);
    ChoosePacking(rows, columns);
  }

  HLOX_INLINE void Run() {
    const bool is_one_block = column_block_ >= task_.columns.end - task_.columns.begin &&
                              depth_block_ == task_.depth.end - task_.depth.begin;
    // Small products share the work of setting a block up. Large ones finish C while it is near.
    const int64_t together = is_one_block ? task_.batches.end - task_.batches.begin : 1;
    for (int64_t i = task_.batches.begin; i < task_.batches.end; i += together) {
      for (int64_t n = task_.columns.begin; n < task_.columns.end; n += column_block_) {
        const int columns = std::min(column_block_, task_.columns.end - n);
        for (int64_t k = task_.depth.begin; k < task_.depth.end; k += depth_block_) {
          MultiplyBlocks({i, i + together}, n, columns, k,
                         std::min(depth_block_, task_.depth.end - k));
        }
      }
    }
  }

 private:
  static constexpr int64_t kSize = sizeof(T);
  static constexpr Type kType = kSize == 4 ? Type::kF32 : Type::kF64;

  enum class Packing { kNone, kBefore, kByFirstStrip };

  HLOX_INLINE void ChooseTile(int64_t rows, int64_t columns) {
    // The best tile has 6 rows, unless another shape covers all the rows in one pass over B.
    const int vectors = rows <= TileRows(4) ? 4 : rows <= TileRows(3) ? 3 : kRegisters / 8;
    vectors_ = std::min<int64_t>(vectors, CeilDiv(columns, kLanes<T>));
    width_ = vectors_ * kLanes<T>;
    constexpr int kTileRows[] = {0, TileRows(1), TileRows(2), TileRows(3), TileRows(4)};
    tile_rows_ = kTileRows[vectors_];
  }

  HLOX_INLINE void ChooseBlocks(int64_t columns, int64_t depth) {
    depth_block_ = std::min(depth, product_.depth_block);
    column_block_ = columns;
    if ((columns + width_) * depth_block_ * kSize <= kBlockBytes) return;
    const int64_t most_panels = std::max<int64_t>(kBlockBytes / (depth_block_ * kSize * width_), 1);
    const int64_t panels = CeilDiv(columns, width_);
    column_block_ = CeilDiv(panels, CeilDiv(panels, most_panels)) * width_;
  }

  HLOX_INLINE void ChoosePacking(int64_t rows, int64_t columns) {
    // Rows that are far apart fall into few cache sets, and the prefetcher does not follow them.
    const int64_t a_step = std::abs(task_.depth_axes->each()[0].a) * kSize;
    const int64_t b_step = std::abs(task_.depth_axes->each()[0].b) * kSize;
    const bool a_is_spread = a_step > 256 && a_step * depth_block_ > (32 << 10);
    const bool b_is_spread = b_step > width_ * kSize && b_step * depth_block_ > (32 << 10);
    const bool b_is_unaligned = (reinterpret_cast<uintptr_t>(task_.b) | b_step) % HLOX_VECTOR_BYTES;
    // Packing pays for fewer rows the worse B fits the cache. At worst, a panel is all in one set.
    int64_t most_unpacked_rows = column_block_ >= columns ? 48 : 16;
    if (b_step % 4096 == 0) most_unpacked_rows = width_ * kSize <= 64 ? tile_rows_ : 16;
    pack_a_ = product_.a.type != kType ||
              (a_is_spread && columns > 128 && task_.row_axes->each()[0].a == 1);
    if (product_.b.type != kType || (product_.columns.b != 1 && product_.columns.size > 1)) {
      pack_b_ = Packing::kBefore;
    } else if ((b_is_spread || b_is_unaligned) && rows > most_unpacked_rows && columns >= width_) {
      pack_b_ = Packing::kByFirstStrip;
    }
    if (pack_a_ || pack_b_ != Packing::kNone) workspace_ = &ThreadWorkspace();
    if (pack_b_ != Packing::kNone) FillTable(packed_b_depth_, depth_block_, 0, width_);
    if (pack_a_) {
      // An odd number of cache lines spreads the rows over the cache's sets.
      packed_a_stride_ = (CeilDiv(depth_block_ * kSize, 64) | 1) * 64 / kSize;
      FillTable(packed_a_rows_, kRowBlock, 0, packed_a_stride_);
      FillTable(packed_a_depth_, depth_block_, 0, 1);
    }
    if constexpr (kHasPairs<T>) {
      pairs_ = product_.a.type == Type::kBF16 && product_.b.type == Type::kBF16 &&
               product_.most_rows >= 16 && CanMultiplyPairs();
    }
  }

  HLOX_INLINE void MultiplyBlocks(Range batches, int64_t n, int columns, int64_t k, int64_t depth) {
    depth_.Locate(*task_.depth_axes, k, depth);
    const int panels = columns / width_, rest = columns % width_;
    Block<T> block;
    block.a_rows = pack_a_ ? packed_a_rows_ : rows_.a;
    block.a_depth = pack_a_ ? packed_a_depth_ : depth_.a;
    block.c_rows = rows_.other;
    block.panel_width = width_;
    block.depth = pairs_ ? CeilDiv(depth, 2) : depth;
    block.run = std::min(product_.depth_run, block.depth);
    block.last_lanes = rest % kLanes<T>;
    block.accumulate = k != task_.depth.begin;
    const int options = (pairs_ ? kPairs : 0) | (block.run < block.depth ? kRuns : 0);
    const StripFunction<T>* whole_strips = FindStripFunctions<T>(vectors_, options);
    const StripFunction<T>* last_strips =
        rest ? FindStripFunctions<T>(CeilDiv(rest, kLanes<T>),
                                     options | (block.last_lanes ? kRagged : 0))
             : nullptr;

    Cursor batch(*task_.batch_axes, batches.begin);
    for (int64_t i = batches.begin; i < batches.end; ++i, batch.Advance(1)) {
      block.a = pack_a_ ? packed_a() : static_cast<const T*>(task_.a) + batch.at().a;
      block.c = static_cast<T*>(task_.c) + batch.at().c + n;
      PrepareB(batch.at().b + n * product_.columns.b, columns, depth, block);
      bool packs = pack_b_ == Packing::kByFirstStrip;
      for (int64_t m = task_.rows.begin; m < task_.rows.end; m += kRowBlock) {
        const int rows = std::min(kRowBlock, task_.rows.end - m);
        rows_.Locate(*task_.row_axes, m, rows);
        if (pack_a_) PrepareA(batch.at().a, rows, depth);
        for (int row = 0, height; row < rows; row += height) {
          // Two tiles of middling height are faster than a full one and a low one.
          const int left = rows - row;
          height = left <= tile_rows_ ? left : std::min(tile_rows_, (left + 1) / 2);
          if (packs) {
            height = tile_rows_;  // No lower tile packs.
            FindStripFunctions<T>(vectors_, kPacks | (options & kRuns))[height - 1](block, row, 0,
                                                                                    panels);
            UsePackedB(depth, block);
            packs = false;
          } else if (panels) {
            whole_strips[height - 1](block, row, 0, panels);
          }
          if (rest) last_strips[height - 1](block, row, panels, panels + 1);
        }
      }
    }
  }

  HLOX_INLINE void PrepareB(int64_t offset, int columns, int64_t depth, Block<T>& block) {
    if (pack_b_ == Packing::kBefore) {
      WithOperandType<T>(product_.b.type, task_.b,
                         [&](const auto* b) { PackB(b + offset, columns, depth, packed_b()); });
      if constexpr (kHasPairs<T>) {
        if (pairs_) PairRows(packed_b(), CeilDiv(columns, width_), depth, width_);
      }
      return UsePackedB(depth, block);
    }
    block.b = static_cast<const T*>(task_.b) + offset;
    block.b_depth = depth_.other;
    block.b_panel_stride = width_;
    if (pack_b_ == Packing::kByFirstStrip) {
      block.packed_b = packed_b();
      const int whole = columns / width_ * width_;  // That strip leaves out a narrow last panel.
      if (whole < columns)
        PackB(block.b + whole, columns - whole, depth, packed_b() + whole * depth);
    }
  }

  HLOX_INLINE void UsePackedB(int64_t depth, Block<T>& block) {
    block.b = packed_b();
    block.b_depth = packed_b_depth_;
    block.b_panel_stride = depth * width_;
  }

  HLOX_INLINE void PrepareA(int64_t offset, int rows, int64_t depth) {
    WithOperandType<T>(product_.a.type, task_.a,
                       [&](const auto* a) { PackA(a + offset, rows, depth); });
    if constexpr (kHasPairs<T>) {
      if (pairs_) PairColumns(packed_a(), rows, depth, packed_a_stride_);
    }
  }

  // Packs B as [panel][depth][width_].
  template <typename Source>
  __attribute__((noinline)) void PackB(const Source* b, int64_t columns, int64_t depth, T* to) {
    const int64_t step = product_.columns.b;
    if (step != 1 && task_.depth_axes->each()[0].b == 1) {
      int64_t starts[kMaxTileVectors * kLanes<T> + kTableSlack];
      FillTable(starts, width_, 0, step);
      for (int64_t k = 0, run; k < depth; k += run) {
        run = ContiguousRun(*task_.depth_axes, depth_.other + k, depth - k);
        for (int64_t n = 0; n < columns; n += width_) {
          TransposeRuns(Runs{b + n * step + depth_.other[k], starts,
                             std::min<int64_t>(width_, columns - n), run},
                        to + n * depth + k * width_, width_);
        }
      }
      return;
    }
    // A few rows at a time, so that B is read nearly in order.
    constexpr int64_t kRowsAtOnce = 16;
    for (int64_t k = 0; k < depth; k += kRowsAtOnce) {
      for (int64_t n = 0; n < columns; n += width_) {
        CopyRuns(Runs{b + n * step, depth_.other + k, std::min(kRowsAtOnce, depth - k),
                      std::min<int64_t>(width_, columns - n)},
                 step, to + n * depth + k * width_, width_);
      }
    }
  }

  // Packs A as [row][packed_a_stride_].
  template <typename Source>
  __attribute__((noinline)) void PackA(const Source* a, int64_t rows, int64_t depth) {
    const int64_t step = task_.depth_axes->each()[0].a;
    if (step != 1 && task_.row_axes->each()[0].a == 1) {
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
  int width_;  // Of a tile, in elements.
  int64_t depth_block_, column_block_;
  bool pack_a_;
  Packing pack_b_ = Packing::kNone;
  bool pairs_ = false;
  Workspace* workspace_ = nullptr;
  int64_t packed_a_stride_ = 0;
  OffsetTable<kRowBlock, &Offsets::c> rows_;
  OffsetTable<kMaxDepthBlock, &Offsets::b> depth_;
  int64_t packed_a_rows_[kRowBlock + kTableSlack];
  int64_t packed_a_depth_[kMaxDepthBlock + kTableSlack];
  int64_t packed_b_depth_[kMaxDepthBlock + kTableSlack];
};

// For rows of a convolution that see nothing but padding and holes.
template <typename T>
void ClearRows(const ProductTask& task) {
  Cursor batch(*task.batch_axes, task.batches.begin);
  for (int64_t i = task.batches.begin; i < task.batches.end; ++i, batch.Advance(1)) {
    Cursor row(*task.row_axes, task.rows.begin);
    for (int64_t m = task.rows.begin; m < task.rows.end; ++m, row.Advance(1)) {
      T* c = static_cast<T*>(task.c) + batch.at().c + row.at().c;
      std::memset(c + task.columns.begin, 0, (task.columns.end - task.columns.begin) * sizeof(T));
    }
  }
}

template <typename T>
void OuterProduct(const ProductTask& task) {
  if (task.depth.begin == task.depth.end) return ClearRows<T>(task);
  OuterProductLoops<T>(task).Run();
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_OUTER_PRODUCT_H_
