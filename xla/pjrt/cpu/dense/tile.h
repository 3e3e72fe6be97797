// The register tile of an outer product. It finds its operands through tables of offsets, so the
// same code serves packed and unpacked matrices, transposes, and the windows of convolutions.

#ifndef HLOX_XLA_PJRT_CPU_DENSE_TILE_H_
#define HLOX_XLA_PJRT_CPU_DENSE_TILE_H_

#include "xla/pjrt/cpu/dense/kernels.h"
#include "xla/pjrt/cpu/dense/vector.h"

namespace xla::cpu::dense {
namespace {

constexpr int kMaxTileRows = 8;  // Each needs a general register for its address.
constexpr int kMaxTileVectors = 4;

// The most rows whose sums fit in registers, beside a row of B and an element of A.
constexpr int TileRows(int vectors) {
  return std::min(kMaxTileRows, (kRegisters - vectors - 1) / vectors);
}

// A few rows of C, across `panels` tiles:
//   c[c_rows[i] + j] (+)= sum over k of a[a_rows[i] + a_depth[k]] * b[b_depth[k] + j]
template <typename T>
struct Strip {
  const T* a;
  const int64_t* a_rows;
  const int64_t* a_depth;
  const T* b;
  const int64_t* b_depth;
  int64_t b_panel_stride;
  T* c;
  const int64_t* c_rows;
  int64_t depth;
  int64_t panels;
  int last_lanes;  // Of a ragged tile's last vector.
  bool accumulate;
};

template <typename T, int kRows, int kVectors, bool kRagged>
void MultiplyStrip(const Strip<T>& strip) {
  constexpr int kWidth = kVectors * kLanes<T>;
  const Mask mask = FirstLanes<T>(strip.last_lanes);
  const T* a[kRows];
  HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
    a[i] = strip.a + strip.a_rows[i];
    asm("" : "+r"(a[i]));  // Keeps the compiler from splitting the sum again, inside the loop.
  }
  for (int64_t panel = 0; panel < strip.panels; ++panel) {
    const T* b = strip.b + panel * strip.b_panel_stride;
    asm("" : "+r"(b));
    Vector<T> sums[kRows][kVectors];
    HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] = Vector<T>{};
    }
    const int64_t* a_depth = strip.a_depth + strip.depth;
    const int64_t* b_depth = strip.b_depth + strip.depth;
    int64_t k = -strip.depth;
    do {
      Vector<T> row[kVectors];
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
        const T* from = b + b_depth[k] + j * kLanes<T>;
        row[j] = kRagged && j == kVectors - 1 ? Load(from, mask) : Load(from);
      }
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        const T element = a[i][a_depth[k]];
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) sums[i][j] += element * row[j];
      }
    } while (++k != 0);

    T* c = strip.c + panel * kWidth;
    const int64_t* c_rows = strip.c_rows;
    if (strip.accumulate) {
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
        HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
          const T* from = c + c_rows[i] + j * kLanes<T>;
          sums[i][j] += kRagged && j == kVectors - 1 ? Load(from, mask) : Load(from);
        }
      }
    }
    HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
      T* to = c + c_rows[i];
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
        if (kRagged && j == kVectors - 1) {
          Store(to + j * kLanes<T>, sums[i][j], mask);
        } else {
          Store(to + j * kLanes<T>, sums[i][j]);
        }
      }
    }
  }
}

template <typename T>
using StripFunction = void (*)(const Strip<T>&);

template <typename T, int kIndex>
constexpr StripFunction<T> StripFunctionAt() {
  constexpr int kRows = kIndex / 2 % kMaxTileRows + 1, kVectors = kIndex / 2 / kMaxTileRows + 1;
  if constexpr (kRows <= TileRows(kVectors)) return MultiplyStrip<T, kRows, kVectors, kIndex % 2>;
  return nullptr;
}

template <typename T, int... kIndex>
constexpr auto StripFunctions(std::integer_sequence<int, kIndex...>) {
  return std::array<StripFunction<T>, sizeof...(kIndex)>{StripFunctionAt<T, kIndex>()...};
}

template <typename T>
HLOX_INLINE StripFunction<T> FindStripFunction(int rows, int vectors, bool ragged) {
  static constexpr auto kFunctions =
      StripFunctions<T>(std::make_integer_sequence<int, kMaxTileVectors * kMaxTileRows * 2>());
  return kFunctions[((vectors - 1) * kMaxTileRows + rows - 1) * 2 + ragged];
}

}  // namespace
}  // namespace xla::cpu::dense

#endif  // HLOX_XLA_PJRT_CPU_DENSE_TILE_H_
