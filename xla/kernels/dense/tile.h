// The register tile of an outer product. It finds its operands through tables of offsets, so the
// same code serves packed and unpacked matrices, transposes, and the windows of convolutions.

#ifndef HLOX_XLA_KERNELS_DENSE_TILE_H_
#define HLOX_XLA_KERNELS_DENSE_TILE_H_

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"
#include "xla/kernels/dense/words.h"

namespace xla::dense {
namespace {

constexpr int kMaxTileRows = 8;  // Each needs a general register for its address.
constexpr int kMaxTileVectors = 4;
constexpr int kBestTileVectors = kRegisters / 8;

// The most rows whose sums fit in registers, beside a row of B and an element of A.
constexpr int TileRows(int vectors) {
  return std::min(kMaxTileRows, (kRegisters - vectors - 1) / vectors);
}

// A block of a product, as the tiles see it:
//   c[c_rows[i] + j] (+)= sum over k of a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]
// B's columns are in panels as wide as a tile.
template <typename T>
struct Block {
  const char* a;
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
  int64_t run;       // How many steps of the depth are summed on their own. At most `depth`.
  int last_lanes;    // Of a ragged tile's last vector.
  int whole_panels;  // A ragged one comes after these.
  bool accumulate;
  const T* excess;  // For each row, a vector to take off its sums. See FlipsB.
  // For the block after this one. Each step of a panel asks memory for a further part of the next.
  const char* ahead;
  int64_t ahead_step;
};

enum TileOption {
  kRagged = 1,  // The last vector of B is partly outside the matrix.
  kPacks = 2,   // Leaves a packed copy of B for the next rows, which costs next to nothing here.
  kRuns = 4,    // The depth is more than one run.
  kPanels = 8,  // B is packed, so it can be read past its last column. It asks for `ahead`.
  kFirstWord = 16,  // Times the Word.
};

// The unit of the offsets into A.
template <typename T>
constexpr int OffsetBytes(Word word) {
  return sizeof(T) / ElementsIn(word);
}

// Computes rows [row, row + kRows) of C in some panels.
template <typename T, int kRows, int kVectors, int kOptions>
void MultiplyStrip(const Block<T>& block, int64_t row, int64_t first_panel, int64_t end_panel) {
  constexpr Word kWord = Word{kOptions / kFirstWord};
  constexpr int kWidth = kVectors * kLanes<T>;
  constexpr int kWhole = kOptions & kRagged ? kVectors - 1 : kVectors;
  const Mask mask = FirstLanes<T>(block.last_lanes);
  const char* a[kRows];
  HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
    a[i] = block.a + block.a_rows[row + i] * OffsetBytes<T>(kWord);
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
    const char* ahead = block.ahead + panel * block.b_panel_stride * sizeof(T);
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
          const Vector<T> word = Broadcast<kWord, T>(a[i] + offset * OffsetBytes<T>(kWord));
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
            sums[i][j] = MultiplyAdd<kWord>(word, vectors[j], sums[i][j]);
          }
        }
        if constexpr (kOptions & kPanels) {
          __builtin_prefetch(ahead, 0, 2);
          ahead += block.ahead_step;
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

    if constexpr (kWord != Word::kFloat) {
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = Opaque(sums[i][j]);
      }
    }
    if constexpr (ElementsIn(kWord) == 4) {
      if (block.excess != nullptr) {
        HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
          const auto excess = Vector<uint32_t>(Load(block.excess + (row + i) * kLanes<T>));
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
            sums[i][j] = Add<kWord>(sums[i][j], Vector<T>(-excess));
          }
        }
      }
    }
    const auto finish = [&](auto... last) __attribute__((always_inline)) {
      if (block.accumulate) {
        HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
          HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
            const T* from = c + c_rows[i] + j * kLanes<T>;
            sums[i][j] =
                Add<kWord>(sums[i][j], j + 1 < kVectors ? Load(from) : Load(from, last...));
          }
        }
      }
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        T* to = c + c_rows[i];
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
          j + 1 < kVectors ? Store(to + j * kLanes<T>, sums[i][j])
                           : Store(to + j * kLanes<T>, sums[i][j], last...);
        }
      }
    };
    const bool is_last =
        (kOptions & kPanels) && block.last_lanes != 0 && panel == block.whole_panels;
    kOptions& kRagged || is_last ? finish(mask) : finish();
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
  constexpr Word kWord = Word{kOptions / kFirstWord};
  constexpr int kFlags = kOptions % kFirstWord & ~(kWord == Word::kFloat ? kRuns : 0);
  constexpr bool kIsUsed =
      kRows <= TileRows(kVectors) && MayMultiply<T>(kWord) &&
      (kFlags == kPanels ? kVectors <= kBestTileVectors
                         : kWord == Word::kFloat && (kFlags == kPacks ? kRows == TileRows(kVectors)
                                                                      : kFlags <= kRagged));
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
  constexpr int kWords = static_cast<int>(Word::kUnsignedQuad) + 1;
  static constexpr auto kFunctions =
      StripFunctions<T>(std::make_integer_sequence<int, kWords * kFirstWord * kTileShapes>());
  return &kFunctions[options * kTileShapes + (vectors - 1) * kMaxTileRows];
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_TILE_H_
