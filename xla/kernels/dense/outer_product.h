// A product as a sum of outer products, blocked for the caches. A block of B stays in the
// second-level cache while strips of A pass over it. Either is packed only where that pays.

#ifndef HLOX_XLA_KERNELS_DENSE_OUTER_PRODUCT_H_
#define HLOX_XLA_KERNELS_DENSE_OUTER_PRODUCT_H_

#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/epilogue.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/packing.h"
#include "xla/kernels/dense/tile.h"
#include "xla/kernels/dense/vector.h"
#include "xla/kernels/dense/words.h"

namespace xla::dense {
namespace {

template <typename T>
class OuterProductLoops {
 public:
  HLOX_INLINE explicit OuterProductLoops(const ProductTask& task)
      : task_(task), product_(*task.product), group_(ElementsIn(task.word)) {
    const int64_t rows = task.rows.end - task.rows.begin;
    const int64_t columns = task.columns.end - task.columns.begin;
    ChooseTile(rows, columns);
    ChooseBlocks(rows, columns, task.depth.end - task.depth.begin);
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

  enum class Packing { kNone, kBefore, kByFirstStrip, kKept };

  HLOX_INLINE bool is_kept() const { return task_.kept.data != nullptr; }
  HLOX_INLINE bool has_panels() const { return is_kept() || group_ > 1; }
  HLOX_INLINE int64_t Words(int64_t depth) const { return (depth + group_ - 1) >> group_ / 2; }

  HLOX_INLINE void ChooseTile(int64_t rows, int64_t columns) {
    // The best tile has 6 rows, unless another shape covers all the rows in one pass over B.
    int vectors = kBestTileVectors;
    if (!has_panels() && rows <= TileRows(3)) vectors = rows <= TileRows(4) ? 4 : 3;
    vectors_ = is_kept() ? task_.kept.width / kLanes<T>
                         : std::min<int64_t>(vectors, CeilDiv(columns, kLanes<T>));
    width_ = vectors_ * kLanes<T>;
    constexpr int kTileRows[] = {0, TileRows(1), TileRows(2), TileRows(3), TileRows(4)};
    tile_rows_ = kTileRows[vectors_];
  }

  HLOX_INLINE void ChooseBlocks(int64_t rows, int64_t columns, int64_t depth) {
    depth_block_ = std::min(depth, product_.depth_block);
    column_block_ = columns;
    // Few rows are soon done with a block, so the next must have room to arrive meanwhile.
    const int64_t room = is_kept() && rows <= 4 * kRowBlock + 8 ? kBlockBytes / 8 : kBlockBytes;
    const int64_t column_bytes = Words(depth_block_) * kSize;
    if ((columns + width_) * column_bytes <= room) return;
    const int64_t most_panels = std::max<int64_t>(room / (column_bytes * width_), 1);
    const int64_t panels = CeilDiv(columns, width_);
    column_block_ = CeilDiv(panels, CeilDiv(panels, most_panels)) * width_;
  }

  HLOX_INLINE void ChoosePacking(int64_t rows, int64_t columns) {
    // Rows that are far apart fall into few cache sets, and the prefetcher does not follow them.
    const Axis& inner = task_.depth_axes->each()[0];
    const int64_t a_step = std::abs(inner.a) * kSize;
    const int64_t b_step = std::abs(inner.b) * kSize;
    const bool a_is_spread = a_step > 256 && a_step * depth_block_ > (32 << 10);
    const bool b_is_spread = b_step > width_ * kSize && b_step * depth_block_ > (32 << 10);
    const bool b_is_unaligned = (reinterpret_cast<uintptr_t>(task_.b) | b_step) % HLOX_VECTOR_BYTES;
    // Packing pays for fewer rows the worse B fits the cache. At worst, a panel is all in one set.
    int64_t most_unpacked_rows = column_block_ >= columns ? 48 : 16;
    if (b_step % 4096 == 0) most_unpacked_rows = width_ * kSize <= 64 ? tile_rows_ : 16;
    if (group_ > 1) {
      pack_a_ = ElementBytes(product_.a.type) * group_ != kSize || inner.a != 1 ||
                inner.size % group_ != 0;
    } else {
      pack_a_ = product_.a.type != kType ||
                (a_is_spread && columns > 128 && task_.row_axes->each()[0].a == 1);
    }
    if (is_kept()) {
      pack_b_ = Packing::kKept;
    } else if (group_ > 1 || product_.b.type != kType ||
               (product_.columns.b != 1 && product_.columns.size > 1)) {
      pack_b_ = Packing::kBefore;
    } else if ((b_is_spread || b_is_unaligned) && rows > most_unpacked_rows && columns >= width_) {
      pack_b_ = Packing::kByFirstStrip;
    }
    const bool packs_b = pack_b_ != Packing::kNone && !is_kept();
    if (pack_a_ || packs_b) workspace_ = &ThreadWorkspace();
    if (packs_b) FillTable(b_words_, Words(depth_block_), 0, width_);
    if (pack_a_) {
      // An odd number of cache lines spreads the rows over the cache's sets.
      packed_a_stride_ = (CeilDiv(depth_block_ * kSize, 64) | 1) * 64 / kSize;
      FillTable(packed_a_rows_, kRowBlock, 0, packed_a_stride_ * group_);
      FillTable(a_words_, Words(depth_block_), 0, group_);
    }
  }

  HLOX_INLINE void MultiplyBlocks(Range batches, int64_t n, int columns, int64_t k, int64_t depth) {
    depth_.Locate(*task_.depth_axes, k, depth);
    const int panels = columns / width_, rest = columns % width_;
    Block<T> block;
    block.a_rows = pack_a_ ? packed_a_rows_ : rows_.a;
    block.a_depth = pack_a_ || group_ > 1 ? a_words_ : depth_.a;
    block.c_rows = rows_.other;
    block.panel_width = width_;
    block.depth = Words(depth);
    block.run = group_ > 1 ? block.depth : std::min(product_.depth_run, block.depth);
    block.last_lanes = rest % kLanes<T>;
    block.whole_panels = panels;
    block.accumulate = k != task_.depth.begin;
    block.excess = nullptr;
    if (!pack_a_ && group_ > 1) {
      for (int64_t j = 0; j < block.depth; ++j) a_words_[j] = depth_.a[j * group_];
    }
    const int options = static_cast<int>(task_.word) * kFirstWord | (has_panels() ? kPanels : 0) |
                        (block.run < block.depth ? kRuns : 0);
    const StripFunction<T>* whole_strips = FindStripFunctions<T>(vectors_, options);
    const int ragged = block.last_lanes && !has_panels() ? kRagged : 0;
    const StripFunction<T>* last_strips =
        rest ? FindStripFunctions<T>(CeilDiv(rest, kLanes<T>), options | ragged) : nullptr;
    const bool finishes = task_.epilogue.function != nullptr && k + depth == task_.depth.end;

    Cursor batch(*task_.batch_axes, batches.begin);
    for (int64_t i = batches.begin; i < batches.end; ++i, batch.Advance(1)) {
      block.a = pack_a_ ? workspace_->packed_a
                        : static_cast<const char*>(task_.a) + batch.at().a * (kSize >> group_ / 2);
      block.c = static_cast<T*>(task_.c) + batch.at().c + n;
      block.ahead = block.a;
      block.ahead_step = 0;
      int64_t bytes_ahead = 0;
      if (is_kept()) {
        bytes_ahead = UseKeptB(i, n, k, depth, block);
      } else {
        PrepareB(batch.at().b + n * product_.columns.b, columns, depth, block);
      }
      bool packs = pack_b_ == Packing::kByFirstStrip;
      for (int64_t m = task_.rows.begin, rows; m < task_.rows.end; m += rows) {
        // A last block of a row or two would be slow.
        rows = task_.rows.end - m;
        if (rows > kRowBlock) rows = rows < kRowBlock + kRowGrain / 2 ? kRowGrain : kRowBlock;
        rows_.Locate(*task_.row_axes, m, rows);
        if (pack_a_) PrepareA(batch.at().a, rows, depth);
        if (FlipsB(product_, task_.word)) FindExcess(rows, options, block);
        for (int row = 0, height; row < rows; row += height) {
          // Two tiles of middling height are faster than a full one and a low one.
          const int left = rows - row;
          height = left <= tile_rows_ ? left : std::min(tile_rows_, (left + 1) / 2);
          if (packs) {
            height = tile_rows_;  // No lower tile packs.
            FindStripFunctions<T>(vectors_, kPacks | options)[height - 1](block, row, 0, panels);
            UsePackedB(block);
            packs = false;
          } else if (panels) {
            whole_strips[height - 1](block, row, 0, panels);
          }
          if (rest) last_strips[height - 1](block, row, panels, panels + 1);
          block.ahead += block.ahead_step * block.depth;
          if ((bytes_ahead -= block.ahead_step * block.depth) <= 0) block.ahead_step = 0;
        }
        if (finishes) {
          RunEpilogue(task_.epilogue, task_.start.c + batch.at().c, rows_.other, rows,
                      {n, n + columns});
        }
      }
    }
  }

  // Also has the strips ask memory for the next block, each for a share. Returns a panel's bytes.
  HLOX_INLINE int64_t UseKeptB(int64_t batch, int64_t n, int64_t k, int64_t depth,
                               Block<T>& block) {
    const KeptB& kept = task_.kept;
    const int64_t step = product_.weights.step * group_;
    const int64_t stride = task_.depth_axes->each()[0].b * group_ / step * width_;
    for (int64_t j = 0, run; j < block.depth; j += run) {
      const Cursor cursor(*task_.depth_axes, k + j * group_);
      run = std::min(Words(cursor.run()), block.depth - j);
      FillTable(b_words_ + j, run, (task_.start.b + cursor.at().b) / step * width_, stride);
    }
    block.b_panel_stride = kept.words * width_;
    block.b = static_cast<const T*>(kept.data) +
              (batch * kept.panels + n / width_) * block.b_panel_stride;
    block.b_depth = b_words_;
    const int64_t next = k + depth < task_.depth.end
                             ? b_words_[block.depth - 1] + width_
                             : CeilDiv(column_block_, width_) * block.b_panel_stride + b_words_[0] -
                                   Words(k - task_.depth.begin) * width_;
    const int64_t strips = CeilDiv(task_.rows.end - task_.rows.begin, tile_rows_);
    block.ahead = reinterpret_cast<const char*>(block.b + next);
    block.ahead_step = std::min<int64_t>(CeilDiv(width_ * kSize, strips), 64);
    return Words(depth_block_) * width_ * kSize;
  }

  HLOX_INLINE void PrepareB(int64_t offset, int columns, int64_t depth, Block<T>& block) {
    const auto pack = [&](int64_t first) {
      PackB(product_, task_.word, task_.b, offset + first * product_.columns.b, depth_.other, depth,
            columns - first,
            Panels<T>{packed_b() + first * block.depth, width_, block.depth * width_});
    };
    if (pack_b_ == Packing::kBefore) {
      pack(0);
      return UsePackedB(block);
    }
    block.b = static_cast<const T*>(task_.b) + offset;
    block.b_depth = depth_.other;
    block.b_panel_stride = width_;
    if (pack_b_ == Packing::kByFirstStrip) {
      block.packed_b = packed_b();
      const int whole = columns / width_ * width_;  // That strip leaves out a narrow last panel.
      if (whole < columns) pack(whole);
    }
  }

  HLOX_INLINE void UsePackedB(Block<T>& block) {
    block.b = packed_b();
    block.b_depth = b_words_;
    block.b_panel_stride = block.depth * width_;
  }

  HLOX_INLINE void PrepareA(int64_t offset, int rows, int64_t depth) {
    T* const packed = reinterpret_cast<T*>(workspace_->packed_a);
#if HLOX_VECTOR_BYTES == 64
    if (group_ > 1 && ElementBytes(product_.a.type) * group_ == kSize &&
        task_.depth_axes->each()[0].a == 1) {
      return PackNarrowRows(task_, offset, rows_.a, rows, depth_.a, depth_.begin, depth,
                            workspace_->packed_a, packed_a_stride_ * kSize);
    }
#endif
    WithOperandType<T>(product_.a.type, task_.a, [&](const auto* a) {
      PackRows(task_, a + offset, rows_.a, rows, depth_.a, depth_.begin, depth, packed,
               packed_a_stride_);
    });
    if constexpr (kType == Type::kF32) {
      if (group_ > 1) JoinColumns(task_.word, packed, rows, depth, packed_a_stride_);
    }
  }

  // Multiplies the rows by what flipping has added to B.
  __attribute__((noinline)) void FindExcess(int rows, int options, Block<T>& block) {
    static constexpr int64_t kSameRow[kMaxDepthBlock / 4] = {};
    const Vector<uint32_t> flipped = kFlippedBits - Vector<uint32_t>{};
    int64_t excess_rows[kRowBlock + kTableSlack];
    FillTable(excess_rows, rows, 0, kLanes<T>);
    Block<T> own = block;
    own.b = reinterpret_cast<const T*>(&flipped);
    own.b_depth = kSameRow;
    own.c = excess_;
    own.c_rows = excess_rows;
    own.last_lanes = own.ahead_step = 0;
    own.accumulate = false;
    own.excess = nullptr;
    for (int row = 0; row < rows; row += TileRows(1)) {
      FindStripFunctions<T>(1, options)[std::min(TileRows(1), rows - row) - 1](own, row, 0, 1);
    }
    block.excess = excess_;
  }

  HLOX_INLINE T* packed_b() { return reinterpret_cast<T*>(workspace_->packed_b); }

  const ProductTask& task_;
  const Product& product_;
  const int group_;  // The elements in a word.
  int tile_rows_, vectors_;
  int width_;  // Of a tile, in elements.
  int64_t depth_block_, column_block_;
  bool pack_a_;
  Packing pack_b_ = Packing::kNone;
  Workspace* workspace_ = nullptr;
  int64_t packed_a_stride_ = 0;
  OffsetTable<kRowBlock, &Offsets::c> rows_;
  OffsetTable<kMaxDepthBlock, &Offsets::b> depth_;
  int64_t packed_a_rows_[kRowBlock + kTableSlack];
  // The offset of each word of the depth, where `depth_` does not have it.
  int64_t a_words_[kMaxDepthBlock + kTableSlack];
  int64_t b_words_[kMaxDepthBlock + kTableSlack];
  alignas(64) T excess_[kRowBlock * kLanes<T>];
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
      if (task.epilogue.function != nullptr) {
        RunEpilogue(task.epilogue, task.start.c + batch.at().c, &row.at().c, 1, task.columns);
      }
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
