// The library function for HLO's fft.

#include "xla/kernels/records/fft.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <new>
#include <vector>

#include "xla/kernels/abi.h"
#include "xla/kernels/fft/axis.h"
#include "xla/kernels/fft/kernels.h"
#include "xla/kernels/fft/plan.h"
#include "xla/kernels/fft/roots.h"
#include "xla/kernels/parallel_ranges.h"

namespace xla::fft {
namespace {

// A real line of even length n is transformed as n / 2 complex numbers. The spectra of its even
// and odd elements are then told apart by their symmetry, and joined with these factors.
template <typename T>
struct HalfTwiddles {
  explicit HalfTwiddles(int64_t n) {
    const Roots roots(n);
    for (int64_t k = 0; k <= n / 4; ++k) values.push_back(Multiply(roots.At<T>(k), {0, -1}));
  }

  std::vector<std::complex<T>> values;
};

// Untangles lines that are `in_step` and `out_step` apart, element 0 aside.
template <typename T>
void UntangleLines(RunContext* context, int64_t lines, int64_t half, Direction direction,
                   const std::complex<T>* in, int64_t in_step, std::complex<T>* out,
                   int64_t out_step) {
  constexpr int64_t kPiece = 4096;
  const auto twiddles = Cached<HalfTwiddles<T>>(2 * half);
  const int64_t pairs = half / 2;
  const int64_t pieces = (pairs + kPiece - 1) / kPiece;
  const double cycles = 2.0 * std::min(pairs, kPiece);
  ParallelRanges(context, lines * pieces, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t line = piece / pieces;
      const int64_t skipped = piece % pieces * kPiece;
      KernelsFor<T>().untangle(half, twiddles->values.data(), direction, in + line * in_step,
                               out + line * out_step, 1 + skipped,
                               1 + std::min(skipped + kPiece, pairs));
    }
  });
}

// Has the kernels turn real lines into their spectra or back, in one pass over memory. Returns
// false if the lines don't suit them.
template <typename T>
bool TransformInOnePass(RunContext* context, int64_t lines, int64_t n, Direction direction,
                        const T* in, T* out) {
  const int64_t length = n % 2 == 1 ? n : n / 2;
  if (!SuitsKernels<T>({lines, length, 1})) return false;
  const auto plan = Cached<Plan<T>>(length);
  const auto twiddles = Cached<HalfTwiddles<T>>(n);
  const T scale = direction == Direction::kForward ? T{1} : T{1} / length;
  Job<T> job = {plan.get(), direction, scale, in, out, lines, /*run=*/lines};
  job.real_length = n;
  job.half_twiddles = twiddles->values.data();
  RunJob(context, job);
  return true;
}

template <typename Body>
void ForEachLine(RunContext* context, int64_t lines, int64_t length, const Body& body) {
  ParallelRanges(context, lines, 2.0 * length, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) body(line);
  });
}

// [lines, n] real numbers to [lines, n / 2 + 1] complex ones. `scratch` holds [lines, n / 2]
// complex numbers if n is even, and [lines, n] if it is odd.
template <typename T>
void RealToSpectrum(RunContext* context, int64_t lines, int64_t n, const T* in,
                    std::complex<T>* out, std::complex<T>* scratch) {
  if (TransformInOnePass(context, lines, n, Direction::kForward, in, reinterpret_cast<T*>(out))) {
    return;
  }
  const int64_t half = n / 2;
  if (n % 2 == 1) {
    ForEachLine(context, lines, n,
                [&](int64_t line) { std::copy_n(in + line * n, n, scratch + line * n); });
    TransformAxis(context, {lines, n, 1}, Direction::kForward, T{1}, scratch, scratch);
    ForEachLine(context, lines, half, [&](int64_t line) {
      std::copy_n(scratch + line * n, half + 1, out + line * (half + 1));
      out[line * (half + 1)].imag(0);
    });
    return;
  }
  TransformAxis(context, {lines, half, 1}, Direction::kForward, T{1},
                reinterpret_cast<const std::complex<T>*>(in), scratch);
  ForEachLine(context, lines, 1, [&](int64_t line) {
    const std::complex<T>* from = scratch + line * half;
    std::complex<T>* to = out + line * (half + 1);
    to[0] = from[0].real() + from[0].imag();
    to[half] = from[0].real() - from[0].imag();
  });
  UntangleLines(context, lines, half, Direction::kForward, scratch, half, out, half + 1);
}

// The inverse of RealToSpectrum. Imaginary parts that a real line can't give are ignored.
template <typename T>
void SpectrumToReal(RunContext* context, int64_t lines, int64_t n, const std::complex<T>* in,
                    T* out, std::complex<T>* scratch) {
  const T* numbers = reinterpret_cast<const T*>(in);
  if (TransformInOnePass(context, lines, n, Direction::kInverse, numbers, out)) return;
  const int64_t half = n / 2;
  if (n % 2 == 1) {
    ForEachLine(context, lines, n, [&](int64_t line) {
      const std::complex<T>* from = in + line * (half + 1);
      std::complex<T>* to = scratch + line * n;
      to[0] = from[0].real();
      for (int64_t k = 1; k <= half; ++k) {
        to[k] = from[k];
        to[n - k] = std::conj(from[k]);
      }
    });
    TransformAxis(context, {lines, n, 1}, Direction::kInverse, T{1} / n, scratch, scratch);
    ForEachLine(context, lines, n, [&](int64_t line) {
      for (int64_t i = line * n; i < (line + 1) * n; ++i) out[i] = scratch[i].real();
    });
    return;
  }
  ForEachLine(context, lines, 1, [&](int64_t line) {
    const std::complex<T>* from = in + line * (half + 1);
    std::complex<T>* to = scratch + line * half;
    const T first = from[0].real() / 2, last = from[half].real() / 2;
    to[0] = {first + last, first - last};
  });
  UntangleLines(context, lines, half, Direction::kInverse, in, half + 1, scratch, half);
  TransformAxis(context, {lines, half, 1}, Direction::kInverse, T{1} / half, scratch,
                reinterpret_cast<std::complex<T>*>(out));
}

// Transforms the two axes before the last, which is `width` long. Returns where the result is:
// `out`, or `in` if there was nothing to do.
template <typename T>
const std::complex<T>* TransformLeadingAxes(RunContext* context, const Settings& settings,
                                            int64_t width, Direction direction,
                                            const std::complex<T>* in, std::complex<T>* out) {
  const int64_t planes = settings.lengths[0], rows = settings.lengths[1];
  for (const Axis& axis :
       {Axis{settings.batch * planes, rows, width}, Axis{settings.batch, planes, rows * width}}) {
    if (axis.length == 1) continue;
    const T scale = direction == Direction::kForward ? T{1} : T{1} / axis.length;
    TransformAxis(context, axis, direction, scale, in, out);
    in = out;
  }
  return in;
}

template <typename T>
void Transform(RunContext* context, const Settings& settings, void* const* buffers) {
  const int64_t lines = settings.batch * settings.lengths[0] * settings.lengths[1];
  const int64_t n = settings.lengths[2], width = n / 2 + 1;
  const auto* in = static_cast<const std::complex<T>*>(buffers[0]);
  auto* out = static_cast<std::complex<T>*>(buffers[1]);
  if (settings.kind == Kind::kFft || settings.kind == Kind::kIfft) {
    const Direction direction =
        settings.kind == Kind::kFft ? Direction::kForward : Direction::kInverse;
    TransformAxis(context, {lines, n, 1}, direction, settings.kind == Kind::kFft ? T{1} : T{1} / n,
                  in, out);
    TransformLeadingAxes(context, settings, n, direction, out, out);
    return;
  }
  auto* scratch = static_cast<std::complex<T>*>(buffers[2]);
  if (settings.kind == Kind::kRfft) {
    RealToSpectrum(context, lines, n, static_cast<const T*>(buffers[0]), out, scratch);
    TransformLeadingAxes(context, settings, width, Direction::kForward, out, out);
  } else {
    std::complex<T>* spare = scratch + lines * (n % 2 == 1 ? n : n / 2);
    in = TransformLeadingAxes(context, settings, width, Direction::kInverse, in, spare);
    SpectrumToReal(context, lines, n, in, static_cast<T*>(buffers[1]), scratch);
  }
}

extern "C" RunStatus hlox_fft(RunContext* context, void* const* buffers, const int64_t* words,
                              PredicateFunction) {
  const auto& settings = records::As<Settings>(words);
  if (settings.batch * settings.lengths[0] * settings.lengths[1] * settings.lengths[2] == 0) {
    std::fill_n(static_cast<char*>(buffers[1]), settings.result_bytes, 0);
    return kOk;
  }
  try {
    (settings.is_double ? Transform<double> : Transform<float>)(context, settings, buffers);
  } catch (const std::bad_alloc&) {
    return Fail(context, "fft: out of memory");
  }
  return kOk;
}

[[maybe_unused]] const bool kRegistered =
    RegisterSymbol("hlox_fft", reinterpret_cast<void*>(&hlox_fft));

}  // namespace
}  // namespace xla::fft
