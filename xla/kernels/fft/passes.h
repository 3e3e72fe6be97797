// Runs the passes of a plan on a block of lines.

#ifndef HLOX_XLA_KERNELS_FFT_PASSES_H_
#define HLOX_XLA_KERNELS_FFT_PASSES_H_

#include <cmath>
#include <complex>
#include <cstdint>

#include "xla/kernels/fft/lanes.h"
#include "xla/kernels/fft/plan.h"

namespace xla::fft {
namespace {

// Calls `store(j, value)` with each output of the DFT of four inputs.
template <typename T, typename Store>
HLOX_INLINE void ButterflyOfFour(Lanes<T> a, Lanes<T> b, Lanes<T> c, Lanes<T> d, Store store) {
  const Lanes<T> even_sum = a + c, even_difference = a - c;
  const Lanes<T> odd_sum = b + d, odd_difference = TimesI(b - d);
  store(0, even_sum + odd_sum);
  store(1, even_difference - odd_difference);
  store(2, even_sum - odd_sum);
  store(3, even_difference + odd_difference);
}

// The same for x[0], x[step], ... x[(radix - 1) * step], all of which are read before any store.
// `kRadix` is `radix`, or 0 where that isn't known at compile time.
template <int kRadix, typename T, typename Store>
HLOX_INLINE void Butterfly(int radix, const Lanes<T>* x, int64_t step, const std::complex<T>* roots,
                           Store store) {
  if constexpr (kRadix == 2) {
    const Lanes<T> a = x[0], b = x[step];
    store(0, a + b);
    store(1, a - b);
  } else if constexpr (kRadix == 4) {
    ButterflyOfFour(x[0], x[step], x[2 * step], x[3 * step], store);
  } else if constexpr (kRadix == 8) {
    Lanes<T> sums[4], differences[4];
    for (int k = 0; k < 4; ++k) {
      sums[k] = x[k * step] + x[(k + 4) * step];
      differences[k] = x[k * step] - x[(k + 4) * step];
    }
    ButterflyOfFour(sums[0], sums[1], sums[2], sums[3],
                    [&](int j, const Lanes<T>& value) { store(2 * j, value); });
    constexpr T kHalfRoot = M_SQRT1_2;
    ButterflyOfFour(differences[0], (differences[1] - TimesI(differences[1])) * kHalfRoot,
                    Lanes<T>{differences[2].im, -differences[2].re},
                    (differences[3] + TimesI(differences[3])) * -kHalfRoot,
                    [&](int j, const Lanes<T>& value) { store(2 * j + 1, value); });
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

// Does a pass on each of the transforms that fill [begin, end).
template <int kRadix, typename T>
[[gnu::flatten]] void RunPass(const Pass<T>& pass, Lanes<T>* begin, Lanes<T>* end) {
  const int radix = kRadix ? kRadix : pass.radix;
  const int64_t rest = pass.rest;
  const std::complex<T>* roots = pass.roots.data();
  for (Lanes<T>* data = begin; data < end; data += radix * rest) {
    Butterfly<kRadix>(radix, data, rest, roots,
                      [&](int j, const Lanes<T>& value) { data[j * rest] = value; });
    const std::complex<T>* twiddles = pass.twiddles.data();
    for (Lanes<T>* x = data + 1; x < data + rest; ++x) {
      twiddles += radix - 1;
      Butterfly<kRadix>(radix, x, rest, roots, [&](int j, const Lanes<T>& value) {
        x[j * rest] = j == 0 ? value : value * Splat(twiddles[j - 1]);
      });
    }
  }
}

template <typename T>
void RunAnyPass(const Pass<T>& pass, Lanes<T>* begin, Lanes<T>* end) {
  switch (pass.radix) {
    case 2:
      return RunPass<2>(pass, begin, end);
    case 3:
      return RunPass<3>(pass, begin, end);
    case 4:
      return RunPass<4>(pass, begin, end);
    case 5:
      return RunPass<5>(pass, begin, end);
    case 7:
      return RunPass<7>(pass, begin, end);
    case 8:
      return RunPass<8>(pass, begin, end);
    default:
      return RunPass<0>(pass, begin, end);
  }
}

// Transforms [begin, end) forwards, from pass `first` on. A part that is short enough to stay in
// the nearest cache gets all of its passes before the next part gets any.
template <typename T>
void RunPasses(const Plan<T>& plan, size_t first, Lanes<T>* begin, Lanes<T>* end) {
  constexpr int64_t kNearest = (16 << 10) / sizeof(Lanes<T>);
  for (size_t number = first; number < plan.passes.size(); ++number) {
    const Pass<T>& pass = plan.passes[number];
    RunAnyPass(pass, begin, end);
    if (end - begin > kNearest) {
      for (Lanes<T>* part = begin; part < end; part += pass.rest) {
        RunPasses(plan, number + 1, part, part + pass.rest);
      }
      return;
    }
  }
}

}  // namespace
}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_PASSES_H_
