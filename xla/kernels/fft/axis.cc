#include "xla/kernels/fft/axis.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <vector>

#include "xla/kernels/abi.h"
#include "xla/kernels/fft/roots.h"
#include "xla/kernels/fft/stockham.h"
#include "xla/kernels/parallel_ranges.h"

namespace xla::fft {
namespace {

// Longer lines are split, to stay in the cache.
constexpr int64_t kLongestInCache = 2048;
// Lines this long are split where there are too few of them to fill the lanes.
constexpr int64_t kShortestToSplit = 128;

// Keeps the two buffers of a power-of-two length out of the same cache sets.
constexpr int64_t kGap = 17;

// Where one transformed line goes, and what each of its elements is first multiplied by.
template <typename T>
struct Destination {
  std::complex<T>* start;
  const std::complex<T>* twiddles;  // Null for none.
};

// Transforms the lines of a smooth axis, a vector of them at a time. The inverse transform is the
// conjugate of the forward transform of the conjugate.
template <typename T, typename Locate>
void TransformLines(RunContext* context, Axis axis, Direction direction, T scale,
                    const std::complex<T>* in, int64_t out_step, const Locate& locate) {
  constexpr int kLanes = Lanes<T>::kCount;
  const int64_t n = axis.length;
  const T sign = direction == Direction::kForward ? 1 : -1;
  const auto plan = Cached<Stockham<T>>(n);
  const int64_t blocks = (axis.lines() + kLanes - 1) / kLanes;
  ParallelRanges(
      context, blocks, 4.0 * n * (kLanes + std::log2(n)), [&](int64_t begin, int64_t end) {
        const auto memory = Temporary<Lanes<T>>(2 * n + kGap);
        for (int64_t block = begin; block < end; ++block) {
          const std::complex<T>* sources[kLanes];
          Destination<T> destinations[kLanes];
          for (int lane = 0; lane < kLanes; ++lane) {
            // Spare lanes repeat the last line, so that the loops below have no remainder.
            const int64_t line = std::min(block * kLanes + lane, axis.lines() - 1);
            const int64_t outer = line / axis.inner, column = line % axis.inner;
            sources[lane] = in + outer * n * axis.inner + column;
            destinations[lane] = locate(outer, column);
          }
          for (int64_t i = 0; i < n; ++i) {
            Lanes<T> value;
            for (int lane = 0; lane < kLanes; ++lane) {
              value.re[lane] = sources[lane][i * axis.inner].real();
              value.im[lane] = sources[lane][i * axis.inner].imag();
            }
            memory[i] = {value.re, value.im * sign};
          }
          const Lanes<T>* result = plan->Run(&memory[0], &memory[n + kGap]);
          for (int64_t i = 0; i < n; ++i) {
            Lanes<T> value = result[i];
            if (destinations[0].twiddles != nullptr) {
              Lanes<T> w;
              for (int lane = 0; lane < kLanes; ++lane) {
                w.re[lane] = destinations[lane].twiddles[i].real();
                w.im[lane] = destinations[lane].twiddles[i].imag();
              }
              value = {value.re * w.re - value.im * w.im, value.re * w.im + value.im * w.re};
            }
            value = {value.re * scale, value.im * (scale * sign)};
            for (int lane = 0; lane < kLanes; ++lane) {
              destinations[lane].start[i * out_step] = {value.re[lane], value.im[lane]};
            }
          }
        }
      });
}

// A smooth length as a matrix that is about square, with the twiddles between its two transforms.
template <typename T>
struct Split {
  explicit Split(int64_t n) {
    std::vector<int> radices = Radices(n);
    std::sort(radices.begin(), radices.end(), std::greater());
    for (int radix : radices) (rows <= columns ? rows : columns) *= radix;
    const Roots roots(n);
    twiddles.reserve(n);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) twiddles.push_back(roots.At<T>(column * row));
    }
  }

  int64_t rows = 1, columns = 1;
  std::vector<std::complex<T>> twiddles;  // [columns][rows]
};

// The four-step algorithm: one long line becomes many short ones, which fill lanes and threads.
template <typename T>
void TransformBySplitting(RunContext* context, Axis axis, Direction direction, T scale,
                          const std::complex<T>* in, std::complex<T>* out) {
  const auto split = Cached<Split<T>>(axis.length);
  const int64_t rows = split->rows, columns = split->columns, inner = axis.inner;
  // The first step transposes, so it can't work in place.
  const auto spare = Temporary<std::complex<T>>(in == out ? axis.size() : 0);
  std::complex<T>* middle = in == out ? spare.get() : out;
  TransformLines(context, {axis.outer, rows, columns * inner}, direction, T{1}, in, inner,
                 [&](int64_t outer, int64_t line) {
                   const int64_t offset = line / inner * rows;
                   return Destination<T>{
                       middle + (outer * axis.length + offset) * inner + line % inner,
                       &split->twiddles[offset]};
                 });
  TransformAxis(context, {axis.outer, columns, rows * inner}, direction, scale, middle, out);
}

// The least length of at least `n` whose only factors are 2, 3 and 5.
int64_t FastLength(int64_t n) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 1; fives < 2 * n; fives *= 5) {
    for (int64_t odd = fives; odd < 2 * n; odd *= 3) {
      int64_t length = odd;
      while (length < n) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

template <typename T>
struct Chirp {
  Chirp(int64_t n, RunContext* context) : spectrum(FastLength(2 * n - 1)) {
    const Roots roots(2 * n);
    const int64_t padded = spectrum.size();
    for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k) {
      values.push_back(roots.At<T>(square));
      spectrum[k] = spectrum[(padded - k) % padded] = std::conj(values.back());
    }
    TransformAxis(context, {1, padded, 1}, Direction::kForward, T{1} / padded, spectrum.data(),
                  spectrum.data());
  }

  std::vector<std::complex<T>> values;    // exp(-pi i k^2 / n)
  std::vector<std::complex<T>> spectrum;  // Of the conjugate values, padded and wrapped around.
};

// Bluestein's algorithm: a transform of any length is a convolution, which may be padded.
template <typename T>
void TransformByConvolving(RunContext* context, Axis axis, Direction direction, T scale,
                           const std::complex<T>* in, std::complex<T>* out) {
  const auto chirp = Cached<Chirp<T>>(axis.length, context);
  const int64_t n = axis.length, padded = chirp->spectrum.size();
  const auto orient = [&](std::complex<T> value) {
    return direction == Direction::kForward ? value : std::conj(value);
  };
  const auto start = [&](int64_t line) {
    return line / axis.inner * n * axis.inner + line % axis.inner;
  };
  // A group of lines at a time bounds the memory. Its size doesn't depend on the threads.
  constexpr int64_t kGroup = 8;
  const int64_t groups = (axis.lines() + kGroup - 1) / kGroup;
  ParallelRanges(context, groups, 50.0 * kGroup * padded, [&](int64_t begin, int64_t end) {
    const int64_t size = std::min(kGroup, axis.lines()) * padded;
    const auto signal = Temporary<std::complex<T>>(size);
    const auto spectrum = Temporary<std::complex<T>>(size);
    for (int64_t first = begin * kGroup; first < std::min(end * kGroup, axis.lines());
         first += kGroup) {
      const Axis lines = {std::min(kGroup, axis.lines() - first), padded, 1};
      for (int64_t line = 0; line < lines.outer; ++line) {
        const std::complex<T>* from = in + start(first + line);
        std::complex<T>* to = &signal[line * padded];
        for (int64_t k = 0; k < n; ++k) {
          to[k] = Multiply(orient(from[k * axis.inner]), chirp->values[k]);
        }
        std::fill(to + n, to + padded, T{0});
      }
      TransformAxis(context, lines, Direction::kForward, T{1}, signal.get(), spectrum.get());
      for (int64_t line = 0; line < lines.outer; ++line) {
        std::complex<T>* values = &spectrum[line * padded];
        for (int64_t k = 0; k < padded; ++k) values[k] = Multiply(values[k], chirp->spectrum[k]);
      }
      TransformAxis(context, lines, Direction::kInverse, scale, spectrum.get(), signal.get());
      for (int64_t line = 0; line < lines.outer; ++line) {
        const std::complex<T>* from = &signal[line * padded];
        std::complex<T>* to = out + start(first + line);
        for (int64_t k = 0; k < n; ++k) {
          to[k * axis.inner] = orient(Multiply(from[k], chirp->values[k]));
        }
      }
    }
  });
}

}  // namespace

template <typename T>
void TransformAxis(RunContext* context, Axis axis, Direction direction, T scale,
                   const std::complex<T>* in, std::complex<T>* out) {
  const bool too_few_lines = 2 * axis.lines() < Lanes<T>::kCount;
  if (!IsSmooth(axis.length)) {
    TransformByConvolving(context, axis, direction, scale, in, out);
  } else if (axis.length > kLongestInCache || (too_few_lines && axis.length >= kShortestToSplit)) {
    TransformBySplitting(context, axis, direction, scale, in, out);
  } else {
    TransformLines(
        context, axis, direction, scale, in, axis.inner, [&](int64_t outer, int64_t column) {
          return Destination<T>{out + outer * axis.length * axis.inner + column, nullptr};
        });
  }
}

template void TransformAxis(RunContext*, Axis, Direction, float, const std::complex<float>*,
                            std::complex<float>*);
template void TransformAxis(RunContext*, Axis, Direction, double, const std::complex<double>*,
                            std::complex<double>*);

}  // namespace xla::fft
