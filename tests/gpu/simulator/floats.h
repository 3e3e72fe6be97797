// Floats as bits, and the two 16-bit formats.

#ifndef HLOX_TESTS_GPU_SIMULATOR_FLOATS_H_
#define HLOX_TESTS_GPU_SIMULATOR_FLOATS_H_

#include <cstdint>
#include <cstring>

namespace xla::gpu::simulator {

using Bits = uint64_t;

enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp };

template <typename T>
T FromBits(Bits bits) {
  T value;
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <typename T>
Bits ToBits(T value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

struct HalfFormat {
  int fraction_bits;

  double Decode(Bits bits) const;
  Bits Encode(double value, Rounding rounding = Rounding::kNearest) const;
};

inline constexpr HalfFormat kF16{10};
inline constexpr HalfFormat kBF16{7};

}  // namespace xla::gpu::simulator

#endif  // HLOX_TESTS_GPU_SIMULATOR_FLOATS_H_
