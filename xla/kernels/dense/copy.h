// Copies that convert and transpose: for packing, and for a plan's Copy and Sum steps.

#ifndef HLOX_XLA_KERNELS_DENSE_COPY_H_
#define HLOX_XLA_KERNELS_DENSE_COPY_H_

#include "xla/kernels/dense/cursor.h"
#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

// `count` runs of `length` elements. Run i starts at data[starts[i]].
template <typename Source>
struct Runs {
  const Source* data;
  const int64_t* starts;
  int64_t count;
  int64_t length;
};
template <typename Source>
Runs(const Source*, const int64_t*, int64_t, int64_t) -> Runs<Source>;

// to[i * to_stride + j] = element j of run i, whose elements are `step` apart.
template <typename T, typename Source>
__attribute__((noinline)) void CopyRuns(Runs<Source> runs, int64_t step, T* to, int64_t to_stride) {
  const int64_t whole = runs.length / kLanes<T> * kLanes<T>;
  const Mask tail = FirstLanes<T>(runs.length - whole);
  for (int64_t i = 0; i < runs.count; ++i, to += to_stride) {
    const Source* from = runs.data + runs.starts[i];
    if (step == 1) {
      for (int64_t j = 0; j < whole; j += kLanes<T>) Store(to + j, Load(from + j));
      if (whole < runs.length) Store(to + whole, Load(from + whole, tail), tail);
    } else if constexpr (std::is_same_v<T, Source>) {
      for (int64_t j = 0; j < runs.length; ++j) to[j] = from[j * step];
    } else {
      for (int64_t j = 0; j < runs.length; ++j) to[j] = Load(from + j * step, FirstLanes<T>(1))[0];
    }
  }
}

// A square of TransposeRuns that is cut short on either side.
template <typename T, typename Source>
__attribute__((noinline)) void TransposeEdge(Runs<Source> runs, T* to, int64_t to_stride) {
  const Mask read = FirstLanes<T>(runs.length), write = FirstLanes<T>(runs.count);
  Vector<T> square[kLanes<T>];
  HLOX_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    square[i] = i < runs.count ? Load(runs.data + runs.starts[i], read) : Vector<T>{};
  }
  Transpose<T>(square);
  HLOX_UNROLL for (int j = 0; j < kLanes<T>; ++j) {
    if (j < runs.length) Store(to + j * to_stride, square[j], write);
  }
}

// to[j * to_stride + i] = element j of run i.
template <typename T, typename Source>
__attribute__((noinline)) void TransposeRuns(Runs<Source> runs, T* to, int64_t to_stride) {
  constexpr int64_t kSide = kLanes<T>;
  for (int64_t i = 0; i < runs.count; i += kSide) {
    for (int64_t j = 0; j < runs.length; j += kSide) {
      T* corner = to + j * to_stride + i;
      if (i + kSide > runs.count || j + kSide > runs.length) {
        TransposeEdge(Runs{runs.data + j, runs.starts + i, std::min(kSide, runs.count - i),
                           std::min(kSide, runs.length - j)},
                      corner, to_stride);
        continue;
      }
      Vector<T> square[kSide];
      HLOX_UNROLL for (int k = 0; k < kSide; ++k) {
        square[k] = Load(runs.data + j + runs.starts[i + k]);
      }
      Transpose<T>(square);
      HLOX_UNROLL for (int k = 0; k < kSide; ++k, corner += to_stride) Store(corner, square[k]);
    }
  }
}

template <typename T>
void CopyBlocks(const Copy& copy, const void* a, void* c, Range blocks) {
  const Axis rows = copy.rows, columns = copy.columns;
  const int64_t down = CeilDiv(rows.size, kCopyBlockRows);
  const int64_t across = CeilDiv(columns.size, kCopyBlockColumns);
  const bool transposes = columns.a != 1 && rows.a == 1;
  int64_t starts[kCopyBlockColumns + kTableSlack];
  FillTable(starts, transposes ? kCopyBlockColumns : kCopyBlockRows, 0,
            transposes ? columns.a : rows.a);
  Cursor repeat(copy.repeat(), blocks.begin / (down * across));
  int64_t row = blocks.begin / across % down * kCopyBlockRows;
  int64_t column = blocks.begin % across * kCopyBlockColumns;
  for (int64_t block = blocks.begin; block < blocks.end; ++block) {
    const int64_t height = std::min(kCopyBlockRows, rows.size - row);
    const int64_t width = std::min(kCopyBlockColumns, columns.size - column);
    const int64_t offset = repeat.at().a + row * rows.a + column * columns.a;
    T* to = static_cast<T*>(c) + repeat.at().c + row * rows.c + column;
    WithOperandType<T>(copy.a.type, a, [&](const auto* from) {
      if (transposes) {
        TransposeRuns(Runs{from + offset, starts, width, height}, to, rows.c);
      } else {
        CopyRuns(Runs{from + offset, starts, height, width}, columns.a, to, rows.c);
      }
    });
    if ((column += width) < columns.size) continue;
    column = 0;
    if ((row += height) < rows.size) continue;
    row = 0;
    repeat.Advance(1);
  }
}

template <typename T>
void SumElements(const Sum& sum, const void* a, void* c, Range elements) {
  const auto add_up = [&](int64_t i, auto... mask) {
    const T* from = static_cast<const T*>(a) + i;
    T* to = static_cast<T*>(c) + i;
    Vector<T> total = Load(to, mask...);
    for (int64_t k = 0; k < sum.arrays; ++k) total += Load(from + k * sum.size, mask...);
    Store(to, total, mask...);
  };
  int64_t i = elements.begin;
  for (; i + kLanes<T> <= elements.end; i += kLanes<T>) add_up(i);
  if (i < elements.end) add_up(i, FirstLanes<T>(elements.end - i));
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_COPY_H_
