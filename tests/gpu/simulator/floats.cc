#include "tests/gpu/simulator/floats.h"

#include <algorithm>
#include <cmath>

namespace xla::gpu::simulator {

double HalfFormat::Decode(Bits bits) const {
  const int top = 0x7fff >> fraction_bits, one = 1 << fraction_bits;
  const int exponent = (bits & 0x7fff) >> fraction_bits, fraction = bits & (one - 1);
  double value = fraction ? NAN : INFINITY;
  if (exponent != top) {
    value = std::ldexp(fraction + (exponent ? one : 0),
                       std::max(exponent, 1) - top / 2 - fraction_bits);
  }
  return bits & 0x8000 ? -value : value;
}

Bits HalfFormat::Encode(double value, Rounding rounding) const {
  if (std::isnan(value)) return 0x7fff;
  const Bits sign = std::signbit(value) ? 0x8000 : 0;
  const int top = 0x7fff >> fraction_bits, bias = top / 2, infinity = top << fraction_bits;
  if (std::isinf(value)) return sign | infinity;
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const double units = std::ldexp(std::fabs(value), fraction_bits - exponent);
  const int whole = static_cast<int>(units);
  const double rest = units - whole;
  const bool outward = rounding == (sign ? Rounding::kDown : Rounding::kUp);
  const bool nearest = rounding == Rounding::kNearest;
  const bool up = nearest ? rest > 0.5 || (rest == 0.5 && whole % 2) : outward && rest > 0;
  // The leading bit of a normal number carries into the exponent.
  const int magnitude = ((exponent + bias - 1) << fraction_bits) + whole + up;
  return sign | std::min(magnitude, nearest || outward ? infinity : infinity - 1);
}

}  // namespace xla::gpu::simulator
