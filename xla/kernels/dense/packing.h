// Packs blocks of a product's operands: copies them in the order in which the tiles read them.

#ifndef HLOX_XLA_KERNELS_DENSE_PACKING_H_
#define HLOX_XLA_KERNELS_DENSE_PACKING_H_

#include "xla/kernels/dense/copy.h"
#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/tile.h"
#include "xla/kernels/dense/vector.h"
#include "xla/kernels/dense/words.h"

namespace xla::dense {
namespace {

// Element [k][n] of it is data[offsets[k] + n * column_step].
template <typename Source>
struct BlockOfB {
  const Source* data;
  const int64_t* offsets;
  int64_t depth, columns, column_step;
};

// Where a block goes, as [panel][depth][width].
template <typename T>
struct Panels {
  T* data;
  int64_t width, stride;
};

template <typename T, typename Source>
__attribute__((noinline)) void PackElements(BlockOfB<Source> b, Panels<T> to) {
  if (b.column_step != 1 && b.depth > 1 && b.offsets[1] == b.offsets[0] + 1) {
    int64_t starts[kMaxTileVectors * kLanes<T> + kTableSlack];
    FillTable(starts, to.width, 0, b.column_step);
    for (int64_t k = 0, run; k < b.depth; k += run) {
      run = ContiguousRun(b.offsets + k, b.depth - k);
      T* panel = to.data + k * to.width;
      for (int64_t n = 0; n < b.columns; n += to.width, panel += to.stride) {
        const Source* corner = b.data + n * b.column_step + b.offsets[k];
        TransposeRuns(Runs{corner, starts, std::min(to.width, b.columns - n), run}, panel,
                      to.width);
      }
    }
    return;
  }
  // A few rows at a time, so that B is read nearly in order.
  constexpr int64_t kRowsAtOnce = 16;
  for (int64_t k = 0; k < b.depth; k += kRowsAtOnce) {
    T* panel = to.data + k * to.width;
    for (int64_t n = 0; n < b.columns; n += to.width, panel += to.stride) {
      CopyRuns(Runs{b.data + n * b.column_step, b.offsets + k, std::min(kRowsAtOnce, b.depth - k),
                    std::min(to.width, b.columns - n)},
               b.column_step, panel, to.width);
    }
  }
}

// Makes one panel of words from contiguous rows. The last word is padded with zeros.
template <Word kWord, typename Source>
void JoinRows(BlockOfB<Source> b, uint32_t flipped, float* to, int64_t width) {
  constexpr int kCount = ElementsIn(kWord);
  for (int64_t k = 0; k < b.depth; k += kCount, to += width) {
    const auto join = [&](int64_t n, auto... mask) __attribute__((always_inline)) {
      Vector<uint32_t> words = flipped - Vector<uint32_t>{};
      HLOX_UNROLL for (int i = 0; i < kCount; ++i) {
        if (k + i >= b.depth) break;
        const Vector<float> row = Load(b.data + b.offsets[k + i] + n, mask...);
        words ^= NarrowBits(kWord, row) << (32 / kCount * i);
      }
      Store(to + n, Vector<float>(words));
    };
    int64_t n = 0;
    for (; n + kLanes<float> <= b.columns; n += kLanes<float>) join(n);
    if (n < b.columns) join(n, FirstLanes<float>(b.columns - n));
  }
}

template <typename Source>
__attribute__((noinline)) void PackWords(BlockOfB<Source> b, Word word, uint32_t flipped,
                                         Panels<float> to) {
  constexpr int64_t kDepth = 32;
  alignas(64) float floats[kDepth * kMaxTileVectors * kLanes<float>];
  int64_t float_rows[kDepth + kTableSlack];
  FillTable(float_rows, kDepth, 0, to.width);
  for (int64_t k = 0; k < b.depth; k += kDepth) {
    float* panel = to.data + k / ElementsIn(word) * to.width;
    const auto join = [&](auto rows) {
      if (word == Word::kBF16Pair) return JoinRows<Word::kBF16Pair>(rows, 0, panel, to.width);
      if (word == Word::kShortPair) return JoinRows<Word::kShortPair>(rows, 0, panel, to.width);
      JoinRows<Word::kSignedQuad>(rows, flipped, panel, to.width);
    };
    for (int64_t n = 0; n < b.columns; n += to.width, panel += to.stride) {
      const BlockOfB<Source> part = {b.data + n * b.column_step, b.offsets + k,
                                     std::min(kDepth, b.depth - k),
                                     std::min(to.width, b.columns - n), b.column_step};
      if (b.column_step == 1) {
        join(part);
      } else {  // Any other layout goes through a small array of floats.
        PackElements(part, Panels<float>{floats, to.width, 0});
        join(BlockOfB<float>{floats, float_rows, part.depth, part.columns, 1});
      }
    }
  }
}

// Packs `columns` of B from the element at `start`, at each of `depth` offsets from there.
template <typename T>
void PackB(const Product& product, Word word, const void* b, int64_t start, const int64_t* offsets,
           int64_t depth, int64_t columns, Panels<T> to) {
  WithOperandType<T>(product.b.type, b, [&](const auto* data) {
    using Source = std::decay_t<decltype(*data)>;
    const BlockOfB<Source> block = {data + start, offsets, depth, columns, product.columns.b};
    if constexpr (std::is_same_v<T, float>) {
      const uint32_t flipped = FlipsB(product, word) ? kFlippedBits : 0;
      if (word != Word::kFloat) return PackWords(block, word, flipped, to);
    }
    PackElements(block, to);
  });
}

template <typename T>
void KeepB(const Product& product, Word word, const void* b, const KeptB& kept, Range panels) {
  const auto [depth, step] = product.weights;
  int64_t offsets[kMaxDepthBlock + kTableSlack];
  FillTable(offsets, kMaxDepthBlock, 0, step);
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    const int64_t n = panel % kept.panels * kept.width;
    const int64_t start =
        Cursor(product.batch(), panel / kept.panels).at().b + n * product.columns.b;
    const int64_t columns = std::min(kept.width, product.columns.size - n);
    T* to = static_cast<T*>(const_cast<void*>(kept.data)) + panel * kept.words * kept.width;
    for (int64_t k = 0; k < depth; k += kMaxDepthBlock) {
      PackB(product, word, b, start + k * step, offsets, std::min(kMaxDepthBlock, depth - k),
            columns, Panels<T>{to + k / ElementsIn(word) * kept.width, kept.width, 0});
    }
  }
}

// Packs rows of A as [row][stride]. The depth's offsets are those from position `first_step`.
template <typename T, typename Source>
__attribute__((noinline)) void PackRows(const ProductTask& task, const Source* a,
                                        const int64_t* row_offsets, int64_t rows,
                                        const int64_t* depth_offsets, int64_t first_step,
                                        int64_t depth, T* to, int64_t stride) {
  const int64_t step = task.depth_axes->each()[0].a;
  if (step != 1 && task.row_axes->each()[0].a == 1) {
    for (int64_t m = 0, run; m < rows; m += run) {
      run = ContiguousRun(row_offsets + m, rows - m);
      TransposeRuns(Runs{a + row_offsets[m], depth_offsets, depth, run}, to + m * stride, stride);
    }
    return;
  }
  Cursor cursor(*task.depth_axes, first_step);
  for (int64_t k = 0, run; k < depth; k += run, cursor.Advance(run)) {
    run = std::min(cursor.run(), depth - k);
    CopyRuns(Runs{a + depth_offsets[k], row_offsets, rows, run}, step, to + k, stride);
  }
}

#if HLOX_VECTOR_BYTES == 64
// The same for elements that are as narrow as a word wants them, and whose runs are contiguous but
// not whole words, as in an image of three colours. The last word is padded with zeros.
__attribute__((noinline)) inline void PackNarrowRows(const ProductTask& task, int64_t start,
                                                     const int64_t* row_offsets, int64_t rows,
                                                     const int64_t* depth_offsets,
                                                     int64_t first_step, int64_t depth, char* to,
                                                     int64_t stride) {
  const int64_t size = ElementBytes(task.product->a.type);
  Cursor cursor(*task.depth_axes, first_step);
  for (int64_t k = 0, run; k < depth; k += run, cursor.Advance(run)) {
    run = std::min({cursor.run(), depth - k, 64 / size});
    const char* from = static_cast<const char*>(task.a) + (start + depth_offsets[k]) * size;
    const __mmask64 mask = ~uint64_t{0} >> (64 - run * size);
    for (int64_t m = 0; m < rows; ++m) {
      const __m512i bytes = _mm512_maskz_loadu_epi8(mask, from + row_offsets[m] * size);
      _mm512_mask_storeu_epi8(to + m * stride + k * size, mask, bytes);
    }
  }
  for (int64_t m = 0; m < rows; ++m) std::memset(to + m * stride + depth * size, 0, 4);
}
#endif

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_PACKING_H_
