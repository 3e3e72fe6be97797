// Dot instructions multiply several narrow elements in each lane, and add them all to its sum. The
// elements are neighbours along the depth, and make up a word. Words travel in vectors of floats.

#ifndef HLOX_XLA_KERNELS_DENSE_WORDS_H_
#define HLOX_XLA_KERNELS_DENSE_WORDS_H_

#include "xla/kernels/dense/kernels.h"
#include "xla/kernels/dense/vector.h"

namespace xla::dense {
namespace {

constexpr bool IsInteger(Word word) { return word >= Word::kShortPair; }

// Whether this instruction set may have the instruction.
template <typename T>
constexpr bool MayMultiply(Word word) {
  if (word == Word::kFloat || !std::is_same_v<T, float>) return word == Word::kFloat;
  return word == Word::kShortPair || HLOX_VECTOR_BYTES >= (word == Word::kBF16Pair ? 64 : 32);
}

// The instruction for bytes wants one side signed and one not. So where both are alike, B's top
// bits are flipped, which adds this word to each, and A's product with it is taken off again.
constexpr uint32_t kFlippedBits = 0x80808080;
constexpr bool FlipsB(const Product& product, Word word) {
  return ElementsIn(word) == 4 && product.a_values == product.b_values;
}

// As assembly, so that the rest of the file runs on processors without these extensions.
HLOX_INLINE Vector<float> AddQuads(Vector<float> sum, Vector<float> with_sign,
                                   Vector<float> without) {
#if HLOX_VECTOR_BYTES == 64
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(without), "v"(with_sign));
#elif HLOX_VECTOR_BYTES == 32
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(without), "x"(with_sign));
#endif
  return sum;
}

HLOX_INLINE Vector<float> AddShorts(Vector<float> sum, Vector<float> x, Vector<float> y) {
#if HLOX_VECTOR_BYTES >= 32
  Vector<float> product;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(product) : "v"(x), "v"(y));
  return sum;
#else
  const auto low = [](auto z) { return Vector<int32_t>(Vector<uint32_t>(z) << 16) >> 16; };
  const auto high = [](auto z) { return Vector<int32_t>(z) >> 16; };
  return Vector<float>(Vector<uint32_t>(sum) +
                       Vector<uint32_t>(low(x) * low(y) + high(x) * high(y)));
#endif
}

// Hides from the compiler that a loop made the value, or it would carry two copies through the
// loop.
HLOX_INLINE Vector<float> Opaque(Vector<float> value) {
#if HLOX_VECTOR_BYTES >= 32
  asm volatile("" : "+v"(value));
#endif
  return value;
}

template <Word kWord, typename V>
HLOX_INLINE V Add(V x, V y) {
  if constexpr (IsInteger(kWord)) {
    return V(Vector<uint32_t>(x) + Vector<uint32_t>(y));
  } else {
    return x + y;
  }
}

// The word at `from` in every lane, with its bits as they are.
template <Word kWord, typename T>
HLOX_INLINE Vector<T> Broadcast(const char* from) {
  std::conditional_t<kWord == Word::kFloat, T, uint32_t> word;
  std::memcpy(&word, from, sizeof(word));
  return Vector<T>(word - Vector<decltype(word)>{});
}

template <Word kWord, typename V>
HLOX_INLINE V MultiplyAdd(V a, V b, V sum) {
  if constexpr (kWord == Word::kFloat) {
    return sum + a * b;
  } else if constexpr (kWord == Word::kBF16Pair) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(b), "v"(a));
    return sum;
  } else if constexpr (kWord == Word::kShortPair) {
    return AddShorts(sum, a, b);
  } else {
    return kWord == Word::kSignedQuad ? AddQuads(sum, a, b) : AddQuads(sum, b, a);
  }
}

// The narrow bits of values that have been loaded as floats, at the low end of each lane.
HLOX_INLINE Vector<uint32_t> NarrowBits(Word word, Vector<float> values) {
  if (word == Word::kBF16Pair) return Vector<uint32_t>(values) >> 16;
  const uint32_t mask = word == Word::kShortPair ? 0xffff : 0xff;
  return Vector<uint32_t>(__builtin_convertvector(values, Vector<int32_t>)) & mask;
}

// Makes words of the floats in each row, in place. The last is padded with zeros.
inline void JoinColumns(Word word, float* row, int64_t rows, int64_t depth, int64_t stride) {
  constexpr int kWidth = kLanes<float>;
  for (; rows > 0; --rows, row += stride) {
    for (int64_t k = 0; k < depth; k += kWidth) {
      const Mask inside = FirstLanes<float>(std::min<int64_t>(kWidth, depth - k));
      const Vector<uint32_t> bits = NarrowBits(word, Load(row + k, inside));
      if (ElementsIn(word) == 2) {
        const auto halves = __builtin_convertvector(bits, Vector<uint16_t, 2 * kWidth>);
        std::memcpy(row + k / 2, &halves, sizeof(halves));
      } else {
        const auto bytes = __builtin_convertvector(bits, Vector<uint8_t, kWidth>);
        std::memcpy(row + k / 4, &bytes, sizeof(bytes));
      }
    }
  }
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_WORDS_H_
