// How instructions read and write floats: flushing, saturation and the canonical NaN.

#ifndef HLOX_TESTS_GPU_SIMULATOR_PTX_FLOAT_VALUES_H_
#define HLOX_TESTS_GPU_SIMULATOR_PTX_FLOAT_VALUES_H_

#include <cfloat>
#include <cmath>

#include "tests/gpu/simulator/ptx/kernel.h"

namespace xla::gpu::simulator {

inline constexpr std::string_view kAllFloats = "f32 f64 f16 f16x2 bf16 bf16x2 ";

template <typename T>
T Flushed(T x, T least_normal) {
  return std::fabs(x) < least_normal ? std::copysign(T{0}, x) : x;
}

template <typename T>
T Saturated(T x) {
  return x > 0 ? (x < 1 ? x : 1) : 0;
}

inline float ReadSingle(Bits bits, bool flush) {
  return flush ? Flushed(FromBits<float>(bits), FLT_MIN) : FromBits<float>(bits);
}

inline Bits WriteSingle(float x, bool flush) {
  return std::isnan(x) ? 0x7fffffff : ToBits(flush ? Flushed(x, FLT_MIN) : x);
}

inline Bits FlushedHalf(Type type, Bits bits, bool flush) {
  return flush && (bits & 0x7fff) >> type.half().fraction_bits == 0 ? bits & 0x8000 : bits;
}

// The first element of a packed type.
inline double ReadFloat(Type type, Bits bits, bool flush) {
  if (type.bits == 16) return type.half().Decode(FlushedHalf(type, bits, flush));
  if (type.bits == 32) return ReadSingle(bits, flush);
  return flush ? Flushed(FromBits<double>(bits), DBL_MIN) : FromBits<double>(bits);
}

// Wider types round as the thread's mode says, which is the instruction's.
inline Bits WriteFloat(Type type, double x, bool flush, Rounding rounding = Rounding::kNearest) {
  if (type.bits == 16) return FlushedHalf(type, type.half().Encode(x, rounding), flush);
  if (type.bits == 32) return WriteSingle(x, flush);
  return ToBits(flush ? Flushed(x, DBL_MIN) : x);
}

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_PTX_FLOAT_VALUES_H_
