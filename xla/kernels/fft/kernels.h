// The FFT's inner loops, which are compiled once for each instruction set.
//
// They transform a block of lines at once, with one line in each lane of a vector.

#ifndef HLOX_XLA_KERNELS_FFT_KERNELS_H_
#define HLOX_XLA_KERNELS_FFT_KERNELS_H_

#include <complex>
#include <cstdint>

#include "xla/kernels/fft/plan.h"

namespace xla::fft {

enum class Direction { kForward, kInverse };

// Lines to transform. The inputs, or the outputs, are the middle axis of a row-major array.
template <typename T>
struct Job {
  const Plan<T>* plan;
  Direction direction;
  T scale;
  const T* in;
  T* out;
  int64_t lines;
  // No block has lines of two runs of so many.
  int64_t run;
  // The last axis of either array.
  int64_t in_inner = 1;
  int64_t out_inner = 1;
  // If not 0, the forward transform takes, and the inverse gives, real lines of this length.
  // The plan's length is half of it if it is even, and then `half_twiddles` is needed.
  int64_t real_length = 0;
  const std::complex<T>* half_twiddles = nullptr;
  // If not null, a table [length][columns] of factors for the forward transform's results. The
  // lines take a column for each `out_inner` of them.
  const std::complex<T>* twiddles = nullptr;
  int64_t columns = 0;
  // If not null, the lines have its length, and are convolved at the plan's.
  const Chirp<T>* chirp = nullptr;
};

template <typename T>
struct TypedKernels {
  int lanes;
  // Transforms the blocks in [begin, end). `memory` holds `lanes * (length + 1)` complex numbers,
  // and twice that for a job with `twiddles`, a `chirp` or an odd `real_length`.
  void (*transform)(const Job<T>& job, int64_t begin, int64_t end, void* memory);
  // Turns elements k and half - k of the spectrum of a real line that was read as complex numbers
  // into those of its own spectrum, or back, for k in [begin, end). They are within [1, half / 2].
  void (*untangle)(int64_t half, const std::complex<T>* half_twiddles, Direction direction,
                   const std::complex<T>* in, std::complex<T>* out, int64_t begin, int64_t end);
};

struct Kernels : TypedKernels<float>, TypedKernels<double> {};

extern const Kernels kPortable, kAvx2, kAvx512;

// The best that the processor runs and the environment variable HLOX_CPU allows.
const Kernels& BestKernels();

}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_KERNELS_H_
