// Moves a block of lines between an array and the lanes of vectors.

#ifndef HLOX_XLA_KERNELS_FFT_LINES_H_
#define HLOX_XLA_KERNELS_FFT_LINES_H_

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "xla/kernels/fft/lanes.h"

namespace xla::fft {
namespace {

// Some lines of an array of `T`. The numbers of a line come in pairs, `step` apart. Only rows
// may have an odd count.
template <typename T>
struct Lines {
  // `count` lines from line `first`. Each has `numbers` numbers, and `inner` of them interleave.
  Lines(int64_t first, int count, int64_t numbers, int64_t inner)
      : count(count), numbers(numbers), step(2 * inner) {
    int64_t column = first % inner;
    int64_t start = (first - column) * numbers;
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      starts[lane] = start + 2 * column;
      // Spare lanes repeat the last line.
      if (lane + 1 < count && ++column == inner) {
        column = 0;
        start += inner * numbers;
      }
    }
  }

  // Whether they follow one another in memory. They are then moved by transposing squares.
  bool AreRows() const { return step == 2; }
  // Whether they lie side by side and fill the lanes.
  bool AreColumns() const {
    return step > 2 && count == kLanes<T> && starts[count - 1] - starts[0] == 2 * (count - 1);
  }

  int count;
  int64_t numbers;
  int64_t step;
  int64_t starts[kLanes<T>];
};

// Columns skip too much memory for the processor to see what comes next.
template <typename T>
HLOX_INLINE void PrefetchColumns(const T* row, int64_t step) {
  constexpr int kRowsAhead = 12;
  for (int byte = 0; byte <= 2 * HLOX_VECTOR_BYTES; byte += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(row + kRowsAhead * step) + byte);
  }
}

// Reads number j of the lines into `to[j ^ swap]`. There is room for an even count.
template <typename T>
void ReadLines(const Lines<T>& lines, const T* array, Vector<T>* to, int swap) {
  constexpr int kCount = kLanes<T>;
  const int64_t numbers = lines.numbers, step = lines.step;
  if (lines.AreRows() && numbers < kCount) {
    // A vector reaches past so short a row, which is safe in a copy.
    T copy[kCount * kCount] = {};
    std::copy_n(array + lines.starts[0], lines.count * numbers, copy);
    Vector<T> square[kCount];
    for (int n = 0; n < kCount; ++n) square[n] = Load(copy + n * numbers);
    Transpose<T>(square);
    for (int j = 0; j < numbers; ++j) to[j ^ swap] = square[j];
  } else if (lines.AreRows()) {
    for (int64_t next = 0; next < numbers; next += kCount) {
      const int64_t j = std::min(next, numbers - kCount);
      Vector<T> square[kCount];
      for (int n = 0; n < kCount; ++n) square[n] = Load(array + lines.starts[n] + j);
      Transpose<T>(square);
      for (int n = 0; n < kCount; ++n) to[(j + n) ^ swap] = square[n];
    }
  } else if (lines.AreColumns()) {
    const T* row = array + lines.starts[0];
    for (int64_t j = 0; j < numbers; j += 2, row += step) {
      PrefetchColumns(row, step);
      const Lanes<T> pair = LoadPairs(row);
      to[j + swap] = pair.re;
      to[j + 1 - swap] = pair.im;
    }
  } else {
    const int count = lines.count;
    // Pairs are moved whole, and parted once those stores have had time to finish.
    T* const pairs = reinterpret_cast<T*>(to);
    const T* row = array;
    for (int64_t j = 0; j < numbers; j += 2, row += step) {
      to[j] = to[j + 1] = Vector<T>{};
      for (int lane = 0; lane < count; ++lane) {
        std::memcpy(pairs + j * kCount + 2 * lane, row + lines.starts[lane], 2 * sizeof(T));
      }
    }
    for (int64_t j = 0; j < numbers; j += 2) {
      const Lanes<T> pair = LoadPairs(pairs + j * kCount);
      to[j + swap] = pair.re;
      to[j + 1 - swap] = pair.im;
    }
  }
}

// Writes `number(j)` as number j of the lines.
template <typename T, typename Number>
[[gnu::flatten]] void WriteLines(const Lines<T>& lines, T* array, Number number) {
  constexpr int kCount = kLanes<T>;
  const int64_t numbers = lines.numbers, step = lines.step;
  if (lines.AreRows() && numbers < kCount) {
    Vector<T> square[kCount];
#pragma GCC unroll 16
    for (int j = 0; j < kCount; ++j) square[j] = j < numbers ? number(j) : Vector<T>{};
    Transpose<T>(square);
    // Each row overwrites what the one before has too many.
    T copy[kCount * kCount];
    for (int n = 0; n < kCount; ++n) Store(square[n], copy + n * numbers);
    std::copy_n(copy, lines.count * numbers, array + lines.starts[0]);
  } else if (lines.AreRows()) {
    for (int64_t next = 0; next < numbers; next += kCount) {
      const int64_t j = std::min(next, numbers - kCount);
      Vector<T> square[kCount];
#pragma GCC unroll 16
      for (int n = 0; n < kCount; ++n) square[n] = number(j + n);
      Transpose<T>(square);
#pragma GCC unroll 16
      for (int n = 0; n < kCount; ++n) {
        if (n < lines.count) Store(square[n], array + lines.starts[n] + j);
      }
    }
  } else if (lines.AreColumns()) {
    T* row = array + lines.starts[0];
    for (int64_t j = 0; j < numbers; j += 2, row += step) {
      PrefetchColumns(row, step);
      StorePairs(Lanes<T>{number(j), number(j + 1)}, row);
    }
  } else {
    const int count = lines.count;
    T* row = array;
    for (int64_t j = 0; j < numbers; j += 2, row += step) {
      T pairs[2 * kCount];
      StorePairs(Lanes<T>{number(j), number(j + 1)}, pairs);
      for (int lane = 0; lane < count; ++lane) {
        std::memcpy(row + lines.starts[lane], pairs + 2 * lane, 2 * sizeof(T));
      }
    }
  }
}

}  // namespace
}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_LINES_H_
