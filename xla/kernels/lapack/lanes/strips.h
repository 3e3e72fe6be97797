// The form in which large triangles are factored and solved. A strip is a few rows of a matrix,
// one in each lane of three vectors, stored a column after another. A tile is a few columns of a
// strip, as many as the registers hold.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_STRIPS_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_STRIPS_H_

#include "xla/kernels/lapack/lanes/matrices.h"

namespace xla::lapack::lanes {
namespace {

constexpr int kStripVectors = 3;
template <typename V>
constexpr int kStripRows = kStripVectors * kLanes<V>;
// It divides kStripRows, so the rows of a triangle that a tile needs lie in one strip.
template <typename V>
constexpr int kTileColumns = std::min(dense::kRegisters / 4, kLanes<V>);
// Sums run over this many columns at a time, which keeps their operands in the nearest caches.
// It is a multiple of every kStripRows.
constexpr int64_t kBlockColumns = 192;

// One column of a strip.
template <typename V>
struct Column {
  HLOX_INLINE Element<V> operator[](int64_t row) const {
    return reinterpret_cast<const Element<V>*>(vectors)[row];
  }

  V vectors[kStripVectors];
};

template <typename V>
class Columns {
 public:
  explicit Columns(int64_t count) : elements_(count * kStripRows<V>) {}

  Column<V>* data() const { return reinterpret_cast<Column<V>*>(elements_.data()); }

 private:
  Array<Element<V>> elements_;
};

template <typename V, int... kLane>
HLOX_INLINE V ReverseLanes(V x, std::integer_sequence<int, kLane...>) {
  return __builtin_shuffle(x, Mask<V>{(kLanes<V> - 1 - kLane)...});
}

// Copies between a vector and the elements that start at `first`, `step` apart. That is 1 or -1.
template <bool kPacks, typename V>
HLOX_INLINE void Move(Element<V>* first, int64_t step, V& vector) {
  constexpr auto kEach = dense::kEachLane<Element<V>>;
  if constexpr (kPacks) {
    vector =
        step > 0 ? dense::Load(first) : ReverseLanes(dense::Load(first + 1 - kLanes<V>), kEach);
  } else if (step > 0) {
    dense::Store(first, vector);
  } else {
    dense::Store(first + 1 - kLanes<V>, ReverseLanes(vector, kEach));
  }
}

// Copies the first rows of a matrix to a strip, or back. One of the matrix's steps is 1 or -1.
template <bool kPacks, typename V>
void MoveStrip(View<Element<V>> a, Column<V>* strip) {
  const int64_t rows = std::min<int64_t>(a.rows, kStripRows<V>);
  const int64_t whole_vectors = rows / kLanes<V>;
  int64_t columns_done = 0;
  if (std::abs(a.down) == 1) {
    for (; columns_done < a.columns; ++columns_done) {
      for (int64_t v = 0; v < whole_vectors; ++v) {
        Move<kPacks>(&a(v * kLanes<V>, columns_done), a.down, strip[columns_done].vectors[v]);
      }
    }
  }
  for (; columns_done + kLanes<V> <= a.columns; columns_done += kLanes<V>) {
    Column<V>* const part = strip + columns_done;
    for (int64_t v = 0; v < whole_vectors; ++v) {
      V square[kLanes<V>];
      if constexpr (!kPacks) {
        HLOX_UNROLL for (int i = 0; i < kLanes<V>; ++i) square[i] = part[i].vectors[v];
        dense::Transpose<Element<V>>(square);
      }
      HLOX_UNROLL for (int i = 0; i < kLanes<V>; ++i) {
        Move<kPacks>(&a(v * kLanes<V> + i, columns_done), a.across, square[i]);
      }
      if constexpr (kPacks) {
        dense::Transpose<Element<V>>(square);
        HLOX_UNROLL for (int i = 0; i < kLanes<V>; ++i) part[i].vectors[v] = square[i];
      }
    }
  }
  for (int64_t column = rows == kStripRows<V> ? columns_done : 0; column < a.columns; ++column) {
    V* const vectors = strip[column].vectors;
    for (int64_t v = whole_vectors; kPacks && v < kStripVectors; ++v) vectors[v] = V{};
    for (int64_t row = column < columns_done ? whole_vectors * kLanes<V> : 0; row < rows; ++row) {
      Element<V>& packed = reinterpret_cast<Element<V>*>(vectors)[row];
      (kPacks ? packed : a(row, column)) = kPacks ? a(row, column) : packed;
    }
  }
}

// Rows that the matrix lacks are zeros, and so are the columns that complete the last tile.
template <typename V>
void Pack(View<Element<V>> a, Column<V>* strip) {
  MoveStrip<true>(a, strip);
  for (int64_t column = a.columns; column % kTileColumns<V> != 0; ++column) strip[column] = {};
}

template <typename V>
void Unpack(Column<V>* strip, View<Element<V>> a) {
  MoveStrip<false>(a, strip);
}

// A lower triangle, as strips that end at the diagonal. What they hold above it is never used.
template <typename V>
class PackedTriangle {
 public:
  explicit PackedTriangle(int64_t order)
      : strips(CeilDiv(order, kStripRows<V>)), columns_(Start(strips)) {}

  Column<V>* Strip(int64_t index) const { return columns_.data() + Start(index); }

  // The part of a matrix that a strip stands for.
  static View<Element<V>> Part(View<Element<V>> a, int64_t strip) {
    const int64_t end = std::min((strip + 1) * kStripRows<V>, a.rows);
    return a.Corner(end, end).From(strip * kStripRows<V>, 0);
  }

  // Calls `body` on each strip's index. Long and short ones alternate, to make threads' shares
  // even.
  template <typename Body>
  void ForEachStrip(RunContext* context, const Body& body) const {
    const double cycles = strips * kStripRows<V> * kStripVectors * 2.0;
    ParallelRanges(context, strips, cycles, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i % 2 ? i / 2 : strips - 1 - i / 2);
    });
  }

  void Pack(RunContext* context, View<Element<V>> a) {
    ForEachStrip(context, [&](int64_t strip) { lanes::Pack(Part(a, strip), Strip(strip)); });
  }

  // With the triangle as l and the strip as x, these two steps solve x * transpose(l) = b in place.

  // Takes the terms of x's columns [begin, end) from the tile that starts at column `tile`.
  __attribute__((noinline)) void Eliminate(Column<V>* x, int64_t tile, int64_t begin,
                                           int64_t end) const {
    const Element<V>* l = Address(tile, begin);
    V sums[kTileColumns<V>][kStripVectors] = {};
    for (const Column<V>* known = x + begin; known < x + end; ++known, l += kStripRows<V>) {
      __builtin_prefetch(l + kPrefetchColumns * kStripRows<V>);
      HLOX_UNROLL for (int j = 0; j < kTileColumns<V>; ++j) {
        const V factor = Splat<V>(l[j]);
        HLOX_UNROLL for (int v = 0; v < kStripVectors; ++v) {
          sums[j][v] = MulAdd(factor, known->vectors[v], sums[j][v]);
        }
      }
    }
    HLOX_UNROLL for (int j = 0; j < kTileColumns<V>; ++j) {
      HLOX_UNROLL for (int v = 0; v < kStripVectors; ++v) x[tile + j].vectors[v] -= sums[j][v];
    }
  }

  // A column less the terms of those before it in its tile.
  HLOX_INLINE Column<V> Remainder(const Column<V>* x, int64_t tile, int offset) const {
    const Element<V>* const l = Address(tile, tile) + offset;
    Column<V> rest = x[tile + offset];
    for (int j = 0; j < offset; ++j) {
      const V factor = Splat<V>(-l[j * kStripRows<V>]);
      HLOX_UNROLL for (int v = 0; v < kStripVectors; ++v) {
        rest.vectors[v] = MulAdd(factor, x[tile + j].vectors[v], rest.vectors[v]);
      }
    }
    return rest;
  }

  // Finishes a tile from which the terms of all earlier ones have been taken.
  void Substitute(Column<V>* x, int64_t tile, bool unit_diagonal) const {
    HLOX_UNROLL for (int offset = 0; offset < kTileColumns<V>; ++offset) {
      const Column<V> rest = Remainder(x, tile, offset);
      const Element<V> diagonal = Address(tile, tile + offset)[offset];
      HLOX_UNROLL for (int v = 0; v < kStripVectors; ++v) {
        x[tile + offset].vectors[v] = unit_diagonal ? rest.vectors[v] : rest.vectors[v] / diagonal;
      }
    }
  }

  HLOX_INLINE Element<V>* Address(int64_t row, int64_t column) const {
    return reinterpret_cast<Element<V>*>(Strip(row / kStripRows<V>) + column) + row % kStripRows<V>;
  }

  const int64_t strips;

 private:
  static constexpr int kPrefetchColumns = 24;

  static int64_t Start(int64_t strip) { return strip * (strip + 1) / 2 * kStripRows<V>; }

  Columns<V> columns_;
};

// For a strip's share of some multiply-adds.
constexpr double StripCycles(double per_row) { return per_row * kStripVectors / 2; }

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_STRIPS_H_
