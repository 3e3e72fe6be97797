#include "tests/gpu/simulator/libraries/library.h"

#include <algorithm>
#include <cmath>

namespace xla::gpu::simulator {
namespace {

double DecodeE4M3(Bits bits) {
  const int exponent = bits >> 3 & 15, fraction = bits & 7;
  if (exponent == 15 && fraction == 7) return NAN;
  const double value = std::ldexp(fraction + (exponent ? 8 : 0), std::max(exponent, 1) - 10);
  return bits & 0x80 ? -value : value;
}

double Decode(Bits bits, int type) {
  switch (type) {
    case kCudaF64:
      return FromBits<double>(bits);
    case kCudaF32:
      return FromBits<float>(bits);
    case kCudaF16:
      return kF16.Decode(bits);
    case kCudaBF16:
      return kBF16.Decode(bits);
    case kCudaF8E5M2:
      return kF16.Decode(bits << 8);
    case kCudaF8E4M3:
      return DecodeE4M3(bits);
    case kCudaS32:
      return FromBits<int32_t>(bits);
  }
  return FromBits<int8_t>(bits);
}

Bits Encode(double value, int type) {
  if (type == kCudaS32) return static_cast<int64_t>(value);
  if (type == kCudaF64) return ToBits(value);
  if (type == kCudaF32) return ToBits<float>(value);
  HLOX_REQUIRE(type == kCudaF16 || type == kCudaBF16);
  return (type == kCudaF16 ? kF16 : kBF16).Encode(value);
}

}  // namespace

int Floats::width() const {
  if (type == kCudaF64) return 8;
  if (type == kCudaF32 || type == kCudaS32) return 4;
  return type == kCudaF16 || type == kCudaBF16 ? 2 : 1;
}

Numbers Floats::Read(Task& task, size_t count) const {
  const char* bytes = task.Read(start, count * width());
  Numbers values(count);
  for (size_t i = 0; i < count; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, bytes + i * width(), width());
    values[i] = Decode(bits, type);
  }
  return values;
}

void Floats::Write(Task& task, const Numbers& values) const {
  char* const bytes = task.Write(const_cast<void*>(start), values.size() * width());
  for (size_t i = 0; i < values.size(); ++i) {
    const Bits bits = Encode(values[i], type);
    std::memcpy(bytes + i * width(), &bits, width());
  }
}

double Rounded(double value, int type) { return Decode(Encode(value, type), type); }

double AsTf32(double value) {
  return std::isnan(value) ? value : FromBits<float>(ToBits<float>(value) >> 13 << 13);
}

std::vector<Floats> Batch(Task& task, const void* addresses, int count, int type) {
  const auto* starts = reinterpret_cast<void* const*>(task.Read(addresses, count * sizeof(void*)));
  std::vector<Floats> matrices;
  for (int i = 0; i < count; ++i) matrices.push_back({starts[i], type});
  return matrices;
}

int FactorLu(Numbers& matrix, int64_t m, int64_t n, int64_t* pivots) {
  const auto a = [&](int64_t i, int64_t j) -> double& { return matrix[i + j * m]; };
  int singular = 0;
  for (int64_t j = 0; j < std::min(m, n); ++j) {
    int64_t pivot = j;
    for (int64_t i = j; i < m; ++i) pivot = std::abs(a(i, j)) > std::abs(a(pivot, j)) ? i : pivot;
    pivots[j] = pivot + 1;
    for (int64_t c = 0; c < n; ++c) std::swap(a(j, c), a(pivot, c));
    if (a(j, j) == 0 && singular == 0) singular = j + 1;
    for (int64_t i = j + 1; i < m && a(j, j) != 0; ++i) {
      a(i, j) /= a(j, j);
      for (int64_t c = j + 1; c < n; ++c) a(i, c) -= a(i, j) * a(j, c);
    }
  }
  return singular;
}

}  // namespace xla::gpu::simulator
