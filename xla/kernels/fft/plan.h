// The passes and the tables of a mixed-radix FFT that works in place.

#ifndef HLOX_XLA_KERNELS_FFT_PLAN_H_
#define HLOX_XLA_KERNELS_FFT_PLAN_H_

#include <complex>
#include <cstdint>
#include <vector>

namespace xla::fft {

// The largest prime factor that a length may have.
inline constexpr int kMaxRadix = 61;

// The prime factors of `n` that are at most kMaxRadix, from the least.
std::vector<int> SmallFactors(int64_t n);

// Whether `SmallFactors(n)` leaves nothing over.
bool IsSmooth(int64_t n);

// Splits a transform of `radix * rest` elements into `radix` of `rest`, one after another.
template <typename T>
struct Pass {
  int radix;
  int64_t rest;
  std::vector<std::complex<T>> twiddles;  // [rest][radix - 1]
  std::vector<std::complex<T>> roots;     // [radix]
};

template <typename T>
struct Plan {
  // `n` must be smooth.
  explicit Plan(int64_t n);

  int64_t length;
  std::vector<Pass<T>> passes;
  // Where the passes leave each frequency. A last entry has the place after them all.
  std::vector<int32_t> places;
};

// The tables of Bluestein's algorithm: a transform of any length n is a convolution, which may be
// padded to a smooth one.
template <typename T>
struct Chirp {
  std::vector<std::complex<T>> values;    // exp(-pi i k^2 / n)
  std::vector<std::complex<T>> spectrum;  // Of the conjugate values, padded and wrapped around.
};

}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_PLAN_H_
