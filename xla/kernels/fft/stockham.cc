#include "xla/kernels/fft/stockham.h"

#include <complex>
#include <cstdint>
#include <utility>
#include <vector>

#include "xla/kernels/fft/roots.h"

namespace xla::fft {
namespace {

template <typename T>
Lanes<T> operator+(const Lanes<T>& a, const Lanes<T>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename T>
Lanes<T> operator-(const Lanes<T>& a, const Lanes<T>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <typename T>
Lanes<T> operator*(const Lanes<T>& a, T scale) {
  return {a.re * scale, a.im * scale};
}

template <typename T>
Lanes<T> operator*(const Lanes<T>& a, std::complex<T> w) {
  return {a.re * w.real() - a.im * w.imag(), a.re * w.imag() + a.im * w.real()};
}

template <typename T>
Lanes<T> TimesI(const Lanes<T>& a) {
  return {-a.im, a.re};
}

// Calls `store(j, value)` with each output of the DFT of x[0], x[step], ... x[(radix - 1) * step].
// `kRadix` is `radix`, or 0 where that isn't known at compile time.
template <int kRadix, typename T, typename Store>
void Butterfly(int radix, const Lanes<T>* x, int64_t step, const std::complex<T>* roots,
               Store store) {
  if constexpr (kRadix == 2) {
    const Lanes<T> a = x[0], b = x[step];
    store(0, a + b);
    store(1, a - b);
  } else if constexpr (kRadix == 4) {
    const Lanes<T> even_sum = x[0] + x[2 * step], even_difference = x[0] - x[2 * step];
    const Lanes<T> odd_sum = x[step] + x[3 * step], odd_difference = TimesI(x[step] - x[3 * step]);
    store(0, even_sum + odd_sum);
    store(1, even_difference - odd_difference);
    store(2, even_sum - odd_sum);
    store(3, even_difference + odd_difference);
  } else {
    // Inputs k and radix - k meet conjugate roots, so their sum and difference serve two outputs.
    constexpr int kPairs = (kRadix ? kRadix : kMaxRadix) / 2;
    Lanes<T> sums[kPairs], differences[kPairs];
    const Lanes<T> first = x[0];
    Lanes<T> total = first;
    for (int k = 1; 2 * k < radix; ++k) {
      sums[k - 1] = x[k * step] + x[(radix - k) * step];
      differences[k - 1] = x[k * step] - x[(radix - k) * step];
      total = total + sums[k - 1];
    }
    store(0, total);
    for (int j = 1; 2 * j < radix; ++j) {
      Lanes<T> cosines = first + sums[0] * roots[j].real();
      Lanes<T> sines = differences[0] * roots[j].imag();
      for (int k = 2, power = j; 2 * k < radix; ++k) {
        power += power + j < radix ? j : j - radix;
        cosines = cosines + sums[k - 1] * roots[power].real();
        sines = sines + differences[k - 1] * roots[power].imag();
      }
      store(j, cosines + TimesI(sines));
      store(radix - j, cosines - TimesI(sines));
    }
  }
}

// Splits each of `stride` interleaved transforms into `radix` shorter ones.
template <int kRadix, typename T>
void RunPass(const typename Stockham<T>::Pass& pass, int64_t stride, const Lanes<T>* __restrict in,
             Lanes<T>* __restrict out) {
  const int radix = kRadix ? kRadix : pass.radix;
  const int64_t step = stride * pass.groups;
  const std::complex<T>* roots = pass.roots.data();
  for (int64_t q = 0; q < stride; ++q) {
    Butterfly<kRadix>(radix, in + q, step, roots,
                      [&](int j, const Lanes<T>& value) { out[q + stride * j] = value; });
  }
  for (int64_t group = 1; group < pass.groups; ++group) {
    const std::complex<T>* twiddles = &pass.twiddles[group * (radix - 1)];
    for (int64_t q = 0; q < stride; ++q) {
      Butterfly<kRadix>(
          radix, in + q + stride * group, step, roots, [&](int j, const Lanes<T>& value) {
            out[q + stride * (radix * group + j)] = j == 0 ? value : value * twiddles[j - 1];
          });
    }
  }
}

template <typename T>
[[gnu::flatten]] Lanes<T>* RunPasses(const std::vector<typename Stockham<T>::Pass>& passes,
                                     Lanes<T>* data, Lanes<T>* spare) {
  int64_t stride = 1;
  for (const auto& pass : passes) {
    if (pass.radix == 4) {
      RunPass<4>(pass, stride, data, spare);
    } else if (pass.radix == 2) {
      RunPass<2>(pass, stride, data, spare);
    } else if (pass.radix == 3) {
      RunPass<3>(pass, stride, data, spare);
    } else if (pass.radix == 5) {
      RunPass<5>(pass, stride, data, spare);
    } else {
      RunPass<0>(pass, stride, data, spare);
    }
    std::swap(data, spare);
    stride *= pass.radix;
  }
  return data;
}

#ifdef __x86_64__
template <typename T>
[[gnu::flatten, gnu::target("avx2,fma")]] Lanes<T>* RunPassesWithAvx2(
    const std::vector<typename Stockham<T>::Pass>& passes, Lanes<T>* data, Lanes<T>* spare) {
  return RunPasses(passes, data, spare);
}
#endif

}  // namespace

std::vector<int> Radices(int64_t n) {
  std::vector<int> radices;
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  for (int factor = 2; factor <= kMaxRadix && n > 1; ++factor) {
    for (; n % factor == 0; n /= factor) radices.push_back(factor);
  }
  return radices;
}

bool IsSmooth(int64_t n) {
  for (int radix : Radices(n)) n /= radix;
  return n == 1;
}

template <typename T>
Stockham<T>::Stockham(int64_t n) {
  const Roots roots(n);
  int64_t stride = 1;
  for (int radix : Radices(n)) {
    Pass& pass = passes_.emplace_back(Pass{radix, n / stride / radix, {}, {}});
    for (int64_t group = 0; group < pass.groups; ++group) {
      for (int j = 1; j < radix; ++j) pass.twiddles.push_back(roots.At<T>(stride * group * j));
    }
    for (int j = 0; j < radix; ++j) pass.roots.push_back(roots.At<T>(n / radix * j));
    stride *= radix;
  }
}

template <typename T>
Lanes<T>* Stockham<T>::Run(Lanes<T>* data, Lanes<T>* spare) const {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return RunPassesWithAvx2(passes_, data, spare);
  }
#endif
  return RunPasses(passes_, data, spare);
}

template class Stockham<float>;
template class Stockham<double>;

}  // namespace xla::fft
