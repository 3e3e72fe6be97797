// Arithmetic on a vector V of floats or doubles, lane by lane.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_ARITHMETIC_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_ARITHMETIC_H_

#include "xla/kernels/dense/vector.h"
#include "xla/kernels/lapack/lanes/kernels.h"

namespace xla::lapack::lanes {
namespace {

using dense::CeilDiv;

using Floats = dense::Vector<float>;
using Doubles = dense::Vector<double>;

template <typename V>
using Element = std::decay_t<decltype(V{}[0])>;
template <typename V>
using Limits = std::numeric_limits<Element<V>>;
template <typename V>
constexpr int kLanes = dense::kLanes<Element<V>>;
// The relative error of one rounding.
template <typename V>
constexpr Element<V> kRoundoff = Limits<V>::epsilon() / 2;

// Integers as wide as the elements. As a condition, a lane has all of its bits set or none.
template <typename V>
using Mask = dense::Vector<dense::LaneIndex<Element<V>>>;

template <typename V>
HLOX_INLINE V Splat(Element<V> value) {
  return value - V{};
}

// The compiler may not fuse on its own, since it could do so in only some copies of a loop.
#if HLOX_VECTOR_BYTES == 64

HLOX_INLINE Floats MulAdd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
HLOX_INLINE Doubles MulAdd(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
HLOX_INLINE Floats Sqrt(Floats x) { return _mm512_maskz_sqrt_ps(0xffff, x); }
HLOX_INLINE Doubles Sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(0xff, x); }
template <typename M>
HLOX_INLINE bool Any(M mask) {
  return _mm512_test_epi32_mask(__m512i(mask), __m512i(mask));
}

#elif HLOX_VECTOR_BYTES == 32

HLOX_INLINE Floats MulAdd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
HLOX_INLINE Doubles MulAdd(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
HLOX_INLINE Floats Sqrt(Floats x) { return _mm256_sqrt_ps(x); }
HLOX_INLINE Doubles Sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
template <typename M>
HLOX_INLINE bool Any(M mask) {
  return _mm256_movemask_epi8(__m256i(mask));
}

#else

template <typename V>
HLOX_INLINE V MulAdd(V a, V b, V c) {
  return a * b + c;
}
template <typename V>
HLOX_INLINE V Sqrt(V x) {
  HLOX_UNROLL for (int lane = 0; lane < kLanes<V>; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
}
template <typename M>
HLOX_INLINE bool Any(M mask) {
  const auto halves = dense::Vector<int64_t>(mask);
  return halves[0] | halves[1];
}

#endif

template <typename V>
HLOX_INLINE V Abs(V x) {
  return V(Mask<V>(x) & ~Mask<V>(-V{}));
}

// Negates x where `sign` has its sign bit set.
template <typename V>
HLOX_INLINE V TimesSignOf(V x, V sign) {
  return V(Mask<V>(x) ^ (Mask<V>(sign) & Mask<V>(-V{})));
}

// These give y if either is NaN.
template <typename V>
HLOX_INLINE V Max(V x, V y) {
  return x > y ? x : y;
}
template <typename V>
HLOX_INLINE V Min(V x, V y) {
  return x < y ? x : y;
}

template <typename V, typename M>
HLOX_INLINE void SwapWhere(M mask, V& x, V& y) {
  const V old = x;
  x = mask ? y : x;
  y = mask ? old : y;
}

// A normal power of two near a magnitude. Numbers up to that magnitude, times `inverse`, can be
// squared and summed without overflow, and what underflows is negligible.
template <typename V>
struct Unit {
  HLOX_INLINE explicit Unit(V magnitude) {
    const V least = Splat<V>(Limits<V>::min());
    const Mask<V> exponent_bits = Mask<V>(Splat<V>(Limits<V>::infinity()));
    const Mask<V> one = Mask<V>(Splat<V>(1));
    value = V(Mask<V>(Min(Max(magnitude, least), 1 / least)) & exponent_bits);
    inverse = V(one - Mask<V>(value) + one);
  }

  V value, inverse;
};

template <typename V>
HLOX_INLINE V Hypot(V x, V y) {
  const Unit<V> unit(Max(Abs(x), Abs(y)));
  x *= unit.inverse;
  y *= unit.inverse;
  return Sqrt(MulAdd(x, x, y * y)) * unit.value;
}

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_ARITHMETIC_H_
