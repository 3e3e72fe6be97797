#include "xla/kernels/fft/plan.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "xla/kernels/fft/roots.h"

namespace xla::fft {
namespace {

// Twos are joined into eights, and what is left of them into fours.
std::vector<int> Radices(int64_t n) {
  std::vector<int> radices = SmallFactors(n);
  int twos = std::count(radices.begin(), radices.end(), 2);
  radices.erase(radices.begin(), radices.begin() + twos);
  while (twos > 0) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);
    radices.insert(radices.begin(), 1 << taken);
    twos -= taken;
  }
  return radices;
}

}  // namespace

std::vector<int> SmallFactors(int64_t n) {
  std::vector<int> factors;
  for (int factor = 2; factor <= kMaxRadix && n > 1; ++factor) {
    for (; n % factor == 0; n /= factor) factors.push_back(factor);
  }
  return factors;
}

bool IsSmooth(int64_t n) {
  for (int factor : SmallFactors(n)) n /= factor;
  return n == 1;
}

template <typename T>
Plan<T>::Plan(int64_t n) : length(n) {
  const Roots roots(n);
  int64_t done = 1;
  for (int radix : Radices(n)) {
    Pass<T>& pass = passes.emplace_back(Pass<T>{radix, n / done / radix, {}, {}});
    for (int64_t i = 0; i < pass.rest; ++i) {
      for (int j = 1; j < radix; ++j) pass.twiddles.push_back(roots.At<T>(done * i * j));
    }
    for (int j = 0; j < radix; ++j) pass.roots.push_back(roots.At<T>(n / radix * j));
    done *= radix;
  }
  for (int64_t frequency = 0; frequency < n; ++frequency) {
    int64_t digits = frequency;
    int64_t place = 0;
    for (const Pass<T>& pass : passes) {
      place += digits % pass.radix * pass.rest;
      digits /= pass.radix;
    }
    places.push_back(place);
  }
  places.push_back(n);
}

template struct Plan<float>;
template struct Plan<double>;

}  // namespace xla::fft
