// Arithmetic on vectors of HLOX_VECTOR_BYTES. All of it is in an unnamed namespace, here and in the
// files that build on it, so that no two instruction sets share any code.

#ifndef HLOX_XLA_KERNELS_ATTENTION_LANES_H_
#define HLOX_XLA_KERNELS_ATTENTION_LANES_H_

#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::attention {
namespace {

using dense::Load;
using dense::Store;
using Floats = dense::Vector<float>;
using Ints = dense::Vector<int32_t>;
using Bits = dense::Vector<uint32_t>;

constexpr int kLanes = dense::kLanes<float>;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr uint32_t kSignBit = 0x8000'0000;
// The exponential of this, or of less, is zero.
constexpr float kUnderflow = -104;

HLOX_INLINE Floats Splat(float x) { return x - Floats{}; }
HLOX_INLINE Floats Abs(Floats x) { return Floats(Bits(x) & ~kSignBit); }
HLOX_INLINE Floats WithSignOf(Floats x, Floats magnitude) {
  return Floats(Bits(magnitude) | (Bits(x) & kSignBit));
}

// Gives y if either is NaN.
HLOX_INLINE Floats Larger(Floats x, Floats y) {
#if HLOX_VECTOR_BYTES == 64
  return _mm512_maskz_max_ps(0xffff, x, y);
#elif HLOX_VECTOR_BYTES == 32
  return _mm256_max_ps(x, y);
#else
  return x > y ? x : y;
#endif
}

// Gives NaN if either is, and takes +0 to be more than -0.
HLOX_INLINE Floats Maximum(Floats x, Floats y) {
  return x != x ? x : x == y ? Floats(Bits(x) & Bits(y)) : Larger(x, y);
}

// exp(x) = 2^power * (1 + fraction * slope).
struct Exponential {
  HLOX_INLINE explicit Exponential(Floats x) {
    constexpr float kRounder = 0x1.8p23f;  // A sum with this is a whole number.
    power = x * 1.44269504f + kRounder - kRounder;
    // The first part of log(2) is short, so that its multiples are exact.
    fraction = x - power * 0x1.62ep-1f - power * 0x1.0bfbe8p-15f;
    slope = Splat(1.0f / 5040);
    HLOX_UNROLL for (float term : {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f}) {
      slope = slope * fraction + term;
    }
  }

  HLOX_INLINE Floats TimesPower(Floats x) const {
#if HLOX_VECTOR_BYTES == 64
    return _mm512_maskz_scalef_ps(0xffff, x, power);
#else
    // In two steps, since the power itself may be out of range.
    const Bits biased = Bits(__builtin_convertvector(power, Ints)) + 2 * 127;
    const Bits half = biased >> 1;
    return x * Floats(half << 23) * Floats((biased - half) << 23);
#endif
  }

  Floats power, fraction, slope;
};

// For an x that is at most 89, or NaN.
HLOX_INLINE Floats ExpOfBounded(Floats x) {
  const Exponential parts(Larger(Splat(kUnderflow), x));
  return parts.TimesPower(parts.fraction * parts.slope + 1.0f);
}

HLOX_INLINE Floats Exp(Floats x) { return ExpOfBounded(x > 89.0f ? Splat(89) : x); }

HLOX_INLINE Floats Tanh(Floats x) {
  const Floats magnitude = Abs(x) > 10.0f ? Splat(10) : Abs(x);
  const Exponential parts(magnitude + magnitude);
  const Floats power = parts.TimesPower(Splat(1));
  const Floats less_one = power * (parts.fraction * parts.slope) + (power - 1.0f);
  return WithSignOf(x, less_one / (less_one + 2.0f));
}

HLOX_INLINE Floats RoundToBf16(Floats x) {
  const Bits bits = Bits(x);
  return x != x ? x : Floats((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff'0000);
}

HLOX_INLINE Floats RoundToF16(Floats x) {
  // The last place of a sum with this is that of x as an f16.
  const Floats rounder = Larger(Floats(Bits(x) & 0x7f80'0000), Splat(0x1p-14f)) * 0x1p13f;
  const Floats rounded = Abs(x) + rounder - rounder;
  return WithSignOf(x, Abs(x) >= 65520.0f ? Splat(kInfinity) : rounded);
}

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_LANES_H_
