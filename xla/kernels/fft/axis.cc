#include "xla/kernels/fft/axis.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "xla/kernels/abi.h"
#include "xla/kernels/fft/kernels.h"
#include "xla/kernels/fft/plan.h"
#include "xla/kernels/fft/roots.h"
#include "xla/kernels/parallel_ranges.h"

namespace xla::fft {
namespace {

// Longer lines are split, to stay in the cache.
constexpr int64_t kLongestInCache = 4096;
// Lines this long are split where there are too few of them to fill the lanes.
constexpr int64_t kShortestToSplit = 128;

// A job for the complex lines of an axis. Columns that fill a vector stay in blocks of their own,
// so that they are read with whole vectors.
template <typename T>
Job<T> JobFor(const Plan<T>& plan, Axis axis, Direction direction, T scale,
              const std::complex<T>* in, std::complex<T>* out) {
  const int64_t run = axis.inner >= KernelsFor<T>().lanes ? axis.inner : axis.lines();
  return {&plan,
          direction,
          scale,
          reinterpret_cast<const T*>(in),
          reinterpret_cast<T*>(out),
          axis.lines(),
          run,
          axis.inner,
          axis.inner};
}

// A smooth length as a matrix that is about square, with the twiddles between its two transforms.
template <typename T>
struct Split {
  explicit Split(int64_t n) {
    std::vector<int> factors = SmallFactors(n);
    std::reverse(factors.begin(), factors.end());
    for (int factor : factors) (rows <= columns ? rows : columns) *= factor;
    const Roots roots(n);
    twiddles.reserve(n);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        twiddles.push_back(roots.At<T>(column * row));
      }
    }
  }

  int64_t rows = 1, columns = 1;
  std::vector<std::complex<T>> twiddles;  // [rows][columns]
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
  const auto plan = Cached<Plan<T>>(rows);
  Job<T> job = JobFor(*plan, {axis.outer, rows, columns * inner}, direction, T{1}, in, middle);
  job.run = inner >= KernelsFor<T>().lanes ? inner : columns * inner;
  job.out_inner = inner;
  job.twiddles = split->twiddles.data();
  job.columns = columns;
  RunJob(context, job);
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
struct ComputedChirp : Chirp<T> {
  ComputedChirp(int64_t n, RunContext* context) {
    auto& [values, spectrum] = static_cast<Chirp<T>&>(*this);
    spectrum.resize(FastLength(2 * n - 1));
    const Roots roots(2 * n);
    const int64_t padded = spectrum.size();
    for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k) {
      values.push_back(roots.At<T>(square));
      spectrum[k] = spectrum[(padded - k) % padded] = std::conj(values.back());
    }
    TransformAxis(context, {1, padded, 1}, Direction::kForward, T{1} / padded, spectrum.data(),
                  spectrum.data());
  }
};

template <typename T>
void TransformByConvolving(RunContext* context, Axis axis, Direction direction, T scale,
                           const std::complex<T>* in, std::complex<T>* out) {
  const auto chirp = Cached<ComputedChirp<T>>(axis.length, context);
  const int64_t n = axis.length, padded = chirp->spectrum.size();
  if (SuitsKernels<T>({axis.outer, padded, axis.inner})) {
    const auto plan = Cached<Plan<T>>(padded);
    Job<T> job = JobFor(*plan, axis, direction, scale, in, out);
    job.chirp = chirp.get();
    return RunJob(context, job);
  }
  const auto orient = [&](std::complex<T> value) {
    return direction == Direction::kForward ? value : std::conj(value);
  };
  const auto start = [&](int64_t line) {
    return line / axis.inner * n * axis.inner + line % axis.inner;
  };
  // A group of lines at a time bounds the memory. Its size doesn't depend on the threads.
  constexpr int64_t kGroup = 4;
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
bool SuitsKernels(Axis axis) {
  const bool too_few_lines = 2 * axis.lines() < KernelsFor<T>().lanes;
  return axis.length <= (too_few_lines ? kShortestToSplit - 1 : kLongestInCache) &&
         IsSmooth(axis.length);
}

template <typename T>
void RunJob(RunContext* context, const Job<T>& job) {
  const TypedKernels<T>& kernels = KernelsFor<T>();
  const int64_t n = job.plan->length;
  const int64_t blocks = job.lines / job.run * ((job.run + kernels.lanes - 1) / kernels.lanes);
  const int buffers = job.twiddles || job.chirp || job.real_length % 2 == 1 ? 2 : 1;
  ParallelRanges(context, blocks, n * (20 + 2 * std::log2(n)), [&](int64_t begin, int64_t end) {
    const auto memory = Temporary<std::complex<T>>(buffers * kernels.lanes * (n + 1));
    kernels.transform(job, begin, end, memory.get());
  });
}

template <typename T>
void TransformAxis(RunContext* context, Axis axis, Direction direction, T scale,
                   const std::complex<T>* in, std::complex<T>* out) {
  if (SuitsKernels<T>(axis)) {
    RunJob(context, JobFor(*Cached<Plan<T>>(axis.length), axis, direction, scale, in, out));
  } else if (IsSmooth(axis.length)) {
    TransformBySplitting(context, axis, direction, scale, in, out);
  } else {
    TransformByConvolving(context, axis, direction, scale, in, out);
  }
}

template bool SuitsKernels<float>(Axis);
template bool SuitsKernels<double>(Axis);
template void RunJob(RunContext*, const Job<float>&);
template void RunJob(RunContext*, const Job<double>&);
template void TransformAxis(RunContext*, Axis, Direction, float, const std::complex<float>*,
                            std::complex<float>*);
template void TransformAxis(RunContext*, Axis, Direction, double, const std::complex<double>*,
                            std::complex<double>*);

}  // namespace xla::fft
