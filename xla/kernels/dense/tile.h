// The register tile of an outer product. It finds its operands through tables of offsets, so the
// same code serves packed and unpacked matrices, transposes, and the windows of convolutions.

#ifndef HLOX_XLA_KERNELS_DENSE_TILE_H_
#define HLOX_XLA_KERNELS_DENSE_TILE_H_

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/pairs.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

constexpr int kMaxTileRows = 8;  // Each needs a general register for its address.
constexpr int kMaxTileVectors = 4;

// The most rows whose sums fit in registers, beside a row of B and an element of A.
constexpr int TileRows(int vectors) {
  return std::min(kMaxTileRows, (kRegisters - vectors - 1) / vectors);
}

// A block of a product, as the tiles see it:
//   c[c_rows[i] + j] (+)= sum over k of a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]
// B's columns are in panels as wide as a tile.
template <typename T>
struct Block {
  const T* a;
  const int64_t* a_rows;
  const int64_t* a_depth;
  const T* b;
  const int64_t* b_depth;
  int64_t b_panel_stride;
  T* packed_b;
  T* c;
  const int64_t* c_rows;
  int64_t panel_width;
  int64_t depth;
  int64_t run;     // How many steps of the depth are summed on their own. At most `depth`.
  int last_lanes;  // Of a ragged tile's last vector.
  bool accumulate;
};

enum TileOption {
  kRagged = 1,  // The last vector is partly outside the matrix.
  kPacks = 2,   // Leaves a packed copy of B for the next rows, which costs next to nothing here.
  kPairs = 4,   // Each element of A and B is two bf16 values, from neighbours in the depth.
  kRuns = 8,    // The depth is more than one run.
};

template <typename T, int kOptions>
HLOX_INLINE void MultiplyAdd(T element, Vector<T> row, Vector<T>& sum) {
  if constexpr (kOptions & kPairs) {
    // As assembly, so that the rest of this file runs on processors without AVX512-BF16.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(row), "v"(element - Vector<T>{}));
  } else {
    sum += element * row;
  }
}

// Computes rows [row, row + kRows) of C in some panels.
template <typename T, int kRows, int kVectors, int kOptions>
void MultiplyStrip(const Block<T>& block, int64_t row, int64_t first_panel, int64_t end_panel) {
  constexpr int kWidth = kVectors * kLanes<T>;
  constexpr int kWhole = kOptions & kRagged ? kVectors - 1 : kVectors;
  const Mask mask = FirstLanes<T>(block.last_lanes);
  const T* a[kRows];
  HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
    a[i] = block.a + block.a_rows[row + i];
    asm("" : "+r"(a[i]));  // Keeps the compiler from splitting the sum again, inside the loop.
  }
  for (int64_t panel = first_panel; panel < end_panel; ++panel) {
    const T* b = block.b + panel * block.b_panel_stride;
    asm("" : "+r"(b));
    T* packed = kOptions & kPacks ? block.packed_b + panel * block.depth * kWidth : nullptr;
    T* c = block.c + panel * block.panel_width;
    const int64_t* c_rows = block.c_rows + row;
    if (block.depth >= 64) {  // Long enough for C to arrive before it is needed.
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        HLOX_UNROLL for (int j = 0; j < kWidth; j += 64 / sizeof(T)) {
          __builtin_prefetch(c + c_rows[i] + j);
        }
      }
    }
    Vector<T> sums[kRows][kVectors];
    const auto sum_run = [&](int64_t begin, int64_t end) __attribute__((always_inline)) {
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = Vector<T>{};
      }
      const int64_t* a_depth = block.a_depth + end;
      const int64_t* b_depth = block.b_depth + end;
      int64_t k = begin - end;
      do {
        const T* from = b + b_depth[k];
        const int64_t offset = a_depth[k];
        Vector<T> vectors[kVectors];
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
          vectors[j] = j < kWhole ? Load(from + j * kLanes<T>) : Load(from + j * kLanes<T>, mask);
        }
        HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
            MultiplyAdd<T, kOptions>(a[i][offset], vectors[j], sums[i][j]);
          }
        }
        if constexpr (kOptions & kPacks) {
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
            Store(packed + j * kLanes<T>, vectors[j]);
            // The next panel.
            if (j * HLOX_VECTOR_BYTES % 64 == 0)
              __builtin_prefetch(from + kWidth + j * kLanes<T>, 0, 2);
          }
          packed += kWidth;
        }
      } while (++k != 0);
    };
    sum_run(0, block.run);
    if constexpr (kOptions & kRuns) {
      int64_t done = block.run;
      do {
        Vector<T> earlier[kRows][kVectors];
        HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) earlier[i][j] = sums[i][j];
        }
        sum_run(done, std::min(done + block.run, block.depth));
        HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] += earlier[i][j];
        }
      } while ((done += block.run) < block.depth);
    }

    if (block.accumulate) {
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
          const T* from = c + c_rows[i] + j * kLanes<T>;
          sums[i][j] += j < kWhole ? Load(from) : Load(from, mask);
        }
      }
    }
    HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
      T* to = c + c_rows[i];
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
        j < kWhole ? Store(to + j * kLanes<T>, sums[i][j])
                   : Store(to + j * kLanes<T>, sums[i][j], mask);
      }
    }
  }
}

template <typename T>
using StripFunction = void (*)(const Block<T>&, int64_t row, int64_t first_panel,
                               int64_t end_panel);

constexpr int kTileShapes = kMaxTileVectors * kMaxTileRows;

template <typename T, int kIndex>
constexpr StripFunction<T> StripFunctionAt() {
  constexpr int kOptions = kIndex / kTileShapes;
  constexpr int kVectors = kIndex % kTileShapes / kMaxTileRows + 1;
  constexpr int kRows = kIndex % kMaxTileRows + 1;
  constexpr bool kIsUsed =
      kOptions & kPacks ? (kOptions & ~kRuns) == kPacks && kRows == TileRows(kVectors)
                        : kRows <= TileRows(kVectors) && (kHasPairs<T> || !(kOptions & kPairs));
  if constexpr (kIsUsed) return MultiplyStrip<T, kRows, kVectors, kOptions>;
  return nullptr;
}

template <typename T, int... kIndex>
constexpr auto StripFunctions(std::integer_sequence<int, kIndex...>) {
  return std::array<StripFunction<T>, sizeof...(kIndex)>{StripFunctionAt<T, kIndex>()...};
}

// The functions for tiles of this width, by their height minus one.
template <typename T>
HLOX_INLINE const StripFunction<T>* FindStripFunctions(int vectors, int options) {
  static constexpr auto kFunctions =
      StripFunctions<T>(std::make_integer_sequence<int, 2 * kRuns * kTileShapes>());
  return &kFunctions[options * kTileShapes + (vectors - 1) * kMaxTileRows];
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_TILE_H_
