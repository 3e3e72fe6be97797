// Vectors of HLOX_VECTOR_BYTES, and of complex numbers with their parts apart.

#ifndef HLOX_XLA_KERNELS_FFT_LANES_H_
#define HLOX_XLA_KERNELS_FFT_LANES_H_

#include <complex>
#include <cstdint>
#include <cstring>
#include <utility>

// The helpers of a butterfly or a transposition keep their values in registers only if inlined.
#define HLOX_INLINE [[gnu::always_inline]] inline

namespace xla::fft {
namespace {

template <typename T>
constexpr int kLanes = HLOX_VECTOR_BYTES / sizeof(T);

template <typename T>
struct VectorOf {
  typedef T Type __attribute__((vector_size(HLOX_VECTOR_BYTES)));
};

template <typename T>
using Vector = typename VectorOf<T>::Type;

template <typename T>
HLOX_INLINE Vector<T> Load(const T* from) {
  Vector<T> value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
HLOX_INLINE void Store(Vector<T> value, T* to) {
  std::memcpy(to, &value, sizeof value);
}

template <typename T, typename Pick, int... kLane>
HLOX_INLINE Vector<T> Shuffle(Vector<T> a, Vector<T> b, Pick pick,
                              std::integer_sequence<int, kLane...>) {
  return __builtin_shuffle(a, b, decltype(a < b){pick(kLane)...});
}

// Each lane takes lane `pick(lane)` of those of `a` followed by those of `b`.
template <typename T, typename Pick>
HLOX_INLINE Vector<T> Shuffle(Vector<T> a, Vector<T> b, Pick pick) {
  return Shuffle<T>(a, b, pick, std::make_integer_sequence<int, kLanes<T>>());
}

// Transposes a square, by swapping the blocks off the diagonal at each size from `kSize` down.
template <typename T, int kSize = kLanes<T> / 2>
HLOX_INLINE void Transpose(Vector<T>* rows) {
#pragma GCC unroll 16
  for (int row = 0; row < kLanes<T>; ++row) {
    if (row & kSize) continue;
    const Vector<T> a = rows[row], b = rows[row + kSize];
    rows[row] = Shuffle<T>(a, b, [](int n) { return n & kSize ? n - kSize + kLanes<T> : n; });
    rows[row + kSize] = Shuffle<T>(a, b, [](int n) { return n + (n & kSize ? kLanes<T> : kSize); });
  }
  if constexpr (kSize > 1) Transpose<T, kSize / 2>(rows);
}

// A complex number in each lane.
template <typename T>
struct Lanes {
  Vector<T> re, im;
};

// From and to consecutive complex numbers.
template <typename T>
HLOX_INLINE Lanes<T> LoadPairs(const T* from) {
  const Vector<T> a = Load(from), b = Load(from + kLanes<T>);
  return {Shuffle<T>(a, b, [](int n) { return 2 * n; }),
          Shuffle<T>(a, b, [](int n) { return 2 * n + 1; })};
}

template <typename T>
HLOX_INLINE void StorePairs(const Lanes<T>& x, T* to) {
  constexpr int kCount = kLanes<T>;
  Store(Shuffle<T>(x.re, x.im, [](int n) { return n / 2 + n % 2 * kCount; }), to);
  Store(Shuffle<T>(x.re, x.im, [](int n) { return (n + kCount) / 2 + n % 2 * kCount; }),
        to + kCount);
}

template <typename T>
HLOX_INLINE Lanes<T> Splat(std::complex<T> x) {
  return {x.real() - Vector<T>{}, x.imag() - Vector<T>{}};
}

template <typename T>
HLOX_INLINE Lanes<T> Reversed(const Lanes<T>& x) {
  const auto pick = [](int n) { return kLanes<T> - 1 - n; };
  return {Shuffle<T>(x.re, x.re, pick), Shuffle<T>(x.im, x.im, pick)};
}

template <typename T>
HLOX_INLINE Lanes<T> operator+(const Lanes<T>& a, const Lanes<T>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <typename T>
HLOX_INLINE Lanes<T> operator-(const Lanes<T>& a, const Lanes<T>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <typename T>
HLOX_INLINE Lanes<T> operator*(const Lanes<T>& a, T scale) {
  return {a.re * scale, a.im * scale};
}

template <typename T>
HLOX_INLINE Lanes<T> operator*(const Lanes<T>& a, const Lanes<T>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <typename T>
HLOX_INLINE Lanes<T> TimesI(const Lanes<T>& a) {
  return {-a.im, a.re};
}

template <typename T>
HLOX_INLINE Lanes<T> Swapped(const Lanes<T>& a) {
  return {a.im, a.re};
}

template <typename T>
HLOX_INLINE Lanes<T> Conjugate(const Lanes<T>& a) {
  return {a.re, -a.im};
}

}  // namespace
}  // namespace xla::fft

#endif  // HLOX_XLA_KERNELS_FFT_LANES_H_
