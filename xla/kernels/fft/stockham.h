// A mixed-radix Stockham FFT that transforms several lines at once, one in each vector lane.

#ifndef HLOX_XLA_KERNELS_FFT_STOCKHAM_H_
#define HLOX_XLA_KERNELS_FFT_STOCKHAM_H_

#include <complex>
#include <cstdint>
#include <vector>

namespace xla::fft {

// The largest prime factor that a length may have.
inline constexpr int kMaxRadix = 61;

// The prime factors of `n` that are at most kMaxRadix, with pairs of twos joined into fours.
std::vector<int> Radices(int64_t n);

// Whether `Radices(n)` leaves nothing over.
bool IsSmooth(int64_t n);

// One complex element of each of `kCount` lines.
template <typename T>
struct alignas(64) Lanes {
  static constexpr int kCount = 32 / sizeof(T);
  typedef T Vector __attribute__((vector_size(32)));
  Vector re, im;
};

template <typename T>
class Stockham {
 public:
  struct Pass {
    int radix;
    int64_t groups;                         // What is left of the length after this pass.
    std::vector<std::complex<T>> twiddles;  // [groups][radix - 1]
    std::vector<std::complex<T>> roots;     // [radix]
  };

  // `n` must be smooth.
  explicit Stockham(int64_t n);

  // Transforms `data` forwards, overwriting `spare`. Returns the one that holds the result.
  Lanes<T>* Run(Lanes<T>* data, Lanes<T>* spare) const;

 private:
  std::vector<Pass> passes_;
};

}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_STOCKHAM_H_
