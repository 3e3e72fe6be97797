// Vectors of HLOX_VECTOR_BYTES: all that differs between instruction sets. See instantiate.h.

#ifndef HLOX_XLA_KERNELS_DENSE_VECTOR_H_
#define HLOX_XLA_KERNELS_DENSE_VECTOR_H_

#include "xla/kernels/dense/kernels.h"

#define HLOX_INLINE inline __attribute__((always_inline))
// For loops over registers. Instrumenting every unrolled copy would take the compiler minutes.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HLOX_UNROLL _Pragma("GCC unroll 1")
#else
#define HLOX_UNROLL _Pragma("GCC unroll 16")
#endif

namespace xla::dense {
namespace {

#if HLOX_VECTOR_BYTES == 64 || defined(__aarch64__)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

enum class BFloat16 : uint16_t {};
enum class Float16 : uint16_t {};

template <typename T, int kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));
};
template <typename T, int kBytes = HLOX_VECTOR_BYTES>
using Vector = typename VectorOf<T, kBytes>::Type;

template <typename T>
constexpr int kLanes = HLOX_VECTOR_BYTES / sizeof(T);
// Shuffles are cheapest within a quad: 128 bits.
template <typename T>
constexpr int kQuadLanes = 16 / sizeof(T);

template <typename T>
HLOX_INLINE Vector<T> Load(const T* from) {
  Vector<T> vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <typename T>
HLOX_INLINE void Store(T* to, Vector<T> vector) {
  std::memcpy(to, &vector, sizeof(vector));
}

template <typename Integers>
HLOX_INLINE Vector<float> ToFloats(Integers integers) {
  return __builtin_convertvector(Vector<int32_t>(integers), Vector<float>);
}

// A Mask selects one or more first lanes. A masked load gives zero in the others, and touches no
// memory for them.
#if HLOX_VECTOR_BYTES == 64

using Mask = __mmask16;
template <typename T>
HLOX_INLINE Mask FirstLanes(int count) {
  return (1u << count) - 1;
}
HLOX_INLINE Vector<float> Load(const float* from, Mask mask) {
  return _mm512_maskz_loadu_ps(mask, from);
}
HLOX_INLINE Vector<double> Load(const double* from, Mask mask) {
  return _mm512_maskz_loadu_pd(mask, from);
}
HLOX_INLINE void Store(float* to, Vector<float> vector, Mask mask) {
  _mm512_mask_storeu_ps(to, mask, vector);
}
HLOX_INLINE void Store(double* to, Vector<double> vector, Mask mask) {
  _mm512_mask_storeu_pd(to, mask, vector);
}
HLOX_INLINE Vector<float> Load(const BFloat16* from, Mask mask = 0xffff) {
  const __m512i bits = _mm512_maskz_cvtepu16_epi32(0xffff, _mm256_maskz_loadu_epi16(mask, from));
  return Vector<float>(Vector<uint32_t>(bits) << 16);
}
HLOX_INLINE Vector<float> Load(const Float16* from, Mask mask = 0xffff) {
  return _mm512_maskz_cvtph_ps(0xffff, _mm256_maskz_loadu_epi16(mask, from));
}
HLOX_INLINE Vector<float> Load(const int8_t* from, Mask mask = 0xffff) {
  return ToFloats(_mm512_maskz_cvtepi8_epi32(0xffff, _mm_maskz_loadu_epi8(mask, from)));
}
HLOX_INLINE Vector<float> Load(const uint8_t* from, Mask mask = 0xffff) {
  return ToFloats(_mm512_maskz_cvtepu8_epi32(0xffff, _mm_maskz_loadu_epi8(mask, from)));
}

#else

#if HLOX_VECTOR_BYTES == 32

struct Mask {
  __m256i lanes;
  int count;
};
template <typename T>
HLOX_INLINE Mask FirstLanes(int count) {
  const Vector<int32_t> words = {0, 1, 2, 3, 4, 5, 6, 7};
  return {__m256i(words < count * int{sizeof(T) / 4}), count};
}
HLOX_INLINE Vector<float> Load(const float* from, Mask mask) {
  return _mm256_maskload_ps(from, mask.lanes);
}
HLOX_INLINE Vector<double> Load(const double* from, Mask mask) {
  return _mm256_maskload_pd(from, mask.lanes);
}
HLOX_INLINE void Store(float* to, Vector<float> vector, Mask mask) {
  _mm256_maskstore_ps(to, mask.lanes, vector);
}
HLOX_INLINE void Store(double* to, Vector<double> vector, Mask mask) {
  _mm256_maskstore_pd(to, mask.lanes, vector);
}
HLOX_INLINE Vector<float> Load(const BFloat16* from) {
  const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return Vector<float>(Vector<uint32_t>(_mm256_cvtepu16_epi32(halves)) << 16);
}
HLOX_INLINE Vector<float> Load(const Float16* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}
HLOX_INLINE Vector<float> Load(const int8_t* from) {
  return ToFloats(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
HLOX_INLINE Vector<float> Load(const uint8_t* from) {
  return ToFloats(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

#else

struct Mask {
  int count;
};
template <typename T>
HLOX_INLINE Mask FirstLanes(int count) {
  return {count};
}
HLOX_INLINE Vector<float> Load(const float* from, Mask mask) {
  const int count = mask.count;
  return Vector<float>{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0,
                       count > 3 ? from[3] : 0};
}
HLOX_INLINE Vector<double> Load(const double* from, Mask mask) {
  return Vector<double>{from[0], mask.count > 1 ? from[1] : 0};
}
template <typename T>
HLOX_INLINE void Store(T* to, Vector<T> vector, Mask mask) {
  HLOX_UNROLL for (int i = 0; i < kLanes<T>; ++i) {
    if (i < mask.count) to[i] = vector[i];
  }
}
HLOX_INLINE Vector<float> Load(const int8_t* from) {
  return ToFloats(Vector<int32_t>{from[0], from[1], from[2], from[3]});
}
HLOX_INLINE Vector<float> Load(const uint8_t* from) {
  return ToFloats(Vector<int32_t>{from[0], from[1], from[2], from[3]});
}
HLOX_INLINE Vector<uint32_t> LoadHalves(const void* from) {
  Vector<uint16_t, 8> halves;
  std::memcpy(&halves, from, sizeof(halves));
  return __builtin_convertvector(halves, Vector<uint32_t>);
}
HLOX_INLINE Vector<float> Load(const BFloat16* from) {
  return Vector<float>(LoadHalves(from) << 16);
}
HLOX_INLINE Vector<float> Load(const Float16* from) {
  const Vector<uint32_t> bits = LoadHalves(from);
  const Vector<uint32_t> magnitude = bits & 0x7fff;
  const Vector<uint32_t> normal = (magnitude << 13) + ((127 - 15) << 23);
  const Vector<float> subnormal =
      __builtin_convertvector(Vector<int32_t>(magnitude), Vector<float>) * 0x1p-24f;
  const Vector<uint32_t> finite = magnitude < 0x400 ? Vector<uint32_t>(subnormal) : normal;
  return Vector<float>((magnitude < 0x7c00 ? finite : normal | 0x7f800000) | (bits >> 15 << 31));
}

#endif

template <typename Narrow, typename = std::enable_if_t<sizeof(Narrow) <= 2>>
__attribute__((noinline)) Vector<float> Load(const Narrow* from, Mask mask) {
  Narrow padded[kLanes<float>] = {};
  std::memcpy(padded, from, mask.count * sizeof(Narrow));
  return Load(padded);
}

#endif

// Calls `function` with a typed pointer to an operand whose result has type T.
template <typename T, typename Function>
HLOX_INLINE void WithOperandType(Type type, const void* data, Function function) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == Type::kBF16) return function(static_cast<const BFloat16*>(data));
    if (type == Type::kF16) return function(static_cast<const Float16*>(data));
    if (type == Type::kS8) return function(static_cast<const int8_t*>(data));
    if (type == Type::kU8) return function(static_cast<const uint8_t*>(data));
  }
  function(static_cast<const T*>(data));
}

template <typename T>
using LaneIndex = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

// Interleaves the low (0) or high (1) halves of each quad of x and y.
template <typename T, int kHalf, int... kLane>
HLOX_INLINE Vector<T> Zip(Vector<T> x, Vector<T> y, std::integer_sequence<int, kLane...>) {
  constexpr int kQuad = kQuadLanes<T>;
  return __builtin_shuffle(x, y,
                           Vector<LaneIndex<T>>{(kLane % 2 * kLanes<T> + kLane / kQuad * kQuad +
                                                 kHalf * kQuad / 2 + kLane % kQuad / 2)...});
}

// Gathers the even (0) or odd (1) quads of x, and then those of y.
template <typename T, int kOdd, int... kLane>
HLOX_INLINE Vector<T> Unzip(Vector<T> x, Vector<T> y, std::integer_sequence<int, kLane...>) {
  constexpr int kQuad = kQuadLanes<T>;
  return __builtin_shuffle(
      x, y, Vector<LaneIndex<T>>{((kLane / kQuad * 2 + kOdd) * kQuad + kLane % kQuad)...});
}

template <typename T>
constexpr auto kEachLane = std::make_integer_sequence<int, kLanes<T>>();

template <typename T>
HLOX_INLINE void Transpose(Vector<T> (&rows)[kLanes<T>]) {
  constexpr int kQuad = kQuadLanes<T>, kQuads = kLanes<T> / kQuad;
  Vector<T> next[kLanes<T>];
  HLOX_UNROLL for (int round = 1; round < kQuad; round *= 2) {
    HLOX_UNROLL for (int pair = 0; pair < kLanes<T> / 2; ++pair) {
      const int first = pair / (kQuad / 2) * kQuad + pair % (kQuad / 2);
      next[2 * pair] = Zip<T, 0>(rows[first], rows[first + kQuad / 2], kEachLane<T>);
      next[2 * pair + 1] = Zip<T, 1>(rows[first], rows[first + kQuad / 2], kEachLane<T>);
    }
    HLOX_UNROLL for (int i = 0; i < kLanes<T>; ++i) rows[i] = next[i];
  }
  HLOX_UNROLL for (int round = 1; round < kQuads; round *= 2) {
    HLOX_UNROLL for (int pair = 0; pair < kLanes<T> / 2; ++pair) {
      const int first = pair / kQuad * 2 * kQuad + pair % kQuad;
      next[pair] = Unzip<T, 0>(rows[first], rows[first + kQuad], kEachLane<T>);
      next[pair + kLanes<T> / 2] = Unzip<T, 1>(rows[first], rows[first + kQuad], kEachLane<T>);
    }
    HLOX_UNROLL for (int i = 0; i < kLanes<T>; ++i) rows[i] = next[i];
  }
}

// Adds up the lanes of each of four vectors, all in the same order.
template <typename T>
HLOX_INLINE void SumLanes(const Vector<T> (&vectors)[4], T (&sums)[4]) {
  constexpr int kQuad = kQuadLanes<T>;
  HLOX_UNROLL for (int first = 0; first < 4; first += kQuad) {
    Vector<T> group[kQuad];
    HLOX_UNROLL for (int i = 0; i < kQuad; ++i) group[i] = vectors[first + i];
    HLOX_UNROLL for (int half = kQuad / 2; half > 0; half /= 2) {
      HLOX_UNROLL for (int i = 0; i < half; ++i) {
        group[i] = Zip<T, 0>(group[i], group[i + half], kEachLane<T>) +
                   Zip<T, 1>(group[i], group[i + half], kEachLane<T>);
      }
    }
    Vector<T> sum = group[0];
    HLOX_UNROLL for (int lanes = kLanes<T>; lanes > kQuad; lanes /= 2) {
      sum = Unzip<T, 0>(sum, sum, kEachLane<T>) + Unzip<T, 1>(sum, sum, kEachLane<T>);
    }
    HLOX_UNROLL for (int i = 0; i < kQuad; ++i) sums[first + i] = sum[i];
  }
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_VECTOR_H_
