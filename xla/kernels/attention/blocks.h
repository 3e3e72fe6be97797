// Reads, writes and multiplies small matrices.

#ifndef HLOX_XLA_KERNELS_ATTENTION_BLOCKS_H_
#define HLOX_XLA_KERNELS_ATTENTION_BLOCKS_H_

#include "xla/kernels/attention/kernels.h"
#include "xla/kernels/attention/lanes.h"

namespace xla::attention {
namespace {

// A matrix within an array.
struct Block {
  int64_t start;
  Axis rows, columns;
};

// A matrix in working memory, whose rows are padded to whole vectors.
struct Rows {
  float* At(int64_t row, int64_t column) const { return data + row * step + column; }

  float* data;
  int64_t step;
};

// Floats of 32 bits and integers keep their bits.
template <typename T>
HLOX_INLINE Floats Widen(const T* from) {
  if constexpr (sizeof(T) == 1) {
#if HLOX_VECTOR_BYTES == 64
    return Floats(_mm512_maskz_cvtepu8_epi32(0xffff, _mm_loadu_epi8(from)));
#elif HLOX_VECTOR_BYTES == 32
    return Floats(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
#else
    return Floats(Ints{from[0], from[1], from[2], from[3]});
#endif
  } else {
    return Load(from);
  }
}

template <typename T>
__attribute__((noinline)) Floats WidenSome(const T* from, int64_t count, int64_t stride) {
  if constexpr (sizeof(T) > 1) {
    if (stride == 1) return Load(from, dense::FirstLanes<float>(std::min<int64_t>(count, kLanes)));
  }
  T items[kLanes] = {};
  for (int64_t i = 0; i < std::min<int64_t>(count, kLanes); ++i) {
    std::memcpy(&items[i], from + i * stride, sizeof(T));
  }
  return Widen(items);
}

// The first of `count` items, with zeros in any lanes that are left.
template <typename T>
HLOX_INLINE Floats Widen(const T* from, int64_t count, int64_t stride) {
  return count >= kLanes && stride == 1 ? Widen(from) : WidenSome(from, count, stride);
}

template <typename T>
__attribute__((noinline)) void TransposeSquare(const T* from, int64_t stride, Rows to) {
  Floats square[kLanes];
  HLOX_UNROLL for (int lane = 0; lane < kLanes; ++lane) square[lane] = Widen(from + lane * stride);
  dense::Transpose<float>(square);
  HLOX_UNROLL for (int lane = 0; lane < kLanes; ++lane) Store(to.At(lane, 0), square[lane]);
}

template <typename T>
void Read(const T* from, Axis rows, Axis columns, Rows to) {
  if (columns.stride == 0) {
    for (int64_t i = 0; i < rows.size; i += kLanes) {
      const Bits items = Bits(Widen(from + i * rows.stride, rows.size - i, rows.stride));
      for (int64_t lane = 0; lane < std::min<int64_t>(kLanes, rows.size - i); ++lane) {
        for (int64_t j = 0; j < columns.size; j += kLanes) {
          Store(to.At(i + lane, j), Floats(Bits{} + items[lane]));
        }
      }
    }
  } else if (columns.stride != 1 && rows.stride == 1) {
    for (int64_t j = 0; j < columns.size; j += kLanes) {
      for (int64_t i = 0; i < rows.size; i += kLanes) {
        const T* first = from + j * columns.stride + i;
        if (i + kLanes <= rows.size && j + kLanes <= columns.size) {
          TransposeSquare(first, columns.stride, {to.At(i, j), to.step});
          continue;
        }
        alignas(64) float square[kLanes * kLanes];
        for (int64_t lane = 0; lane < kLanes; ++lane) {
          const bool is_inside = j + lane < columns.size;
          Store(square + lane * kLanes,
                is_inside ? Widen(first + lane * columns.stride, rows.size - i, 1) : Floats{});
        }
        TransposeSquare(square, kLanes, {square, kLanes});
        for (int64_t lane = 0; lane < std::min<int64_t>(kLanes, rows.size - i); ++lane) {
          Store(to.At(i + lane, j), Load(square + lane * kLanes));
        }
      }
    }
  } else {
    const int64_t whole = columns.stride == 1 ? columns.size / kLanes * kLanes : 0;
    for (int64_t i = 0; i < rows.size; ++i, from += rows.stride) {
      for (int64_t j = 0; j < whole; j += kLanes) Store(to.At(i, j), Widen(from + j));
      for (int64_t j = whole; j < columns.size; j += kLanes) {
        Store(to.At(i, j), WidenSome(from + j * columns.stride, columns.size - j, columns.stride));
      }
    }
  }
}

// A block's rows are too short and too far apart for the processor to foresee.
inline void Prefetch(const Call& call, const Array& array, Block block) {
  if (block.columns.stride != 1) std::swap(block.rows, block.columns);
  if (block.columns.stride != 1 || block.rows.stride == 0) return;
  const bool is_half = array.type == Type::kBF16 || array.type == Type::kF16;
  const int64_t bytes = array.type == Type::kPred ? 1 : is_half ? 2 : 4;
  const char* row = static_cast<const char*>(call.buffers[array.buffer]) + block.start * bytes;
  for (int64_t i = 0; i < block.rows.size; ++i, row += block.rows.stride * bytes) {
    for (int64_t j = 0; j < block.columns.size * bytes; j += 64) __builtin_prefetch(row + j, 0, 2);
  }
}

inline void Read(const Call& call, const Array& array, Block block, Rows to) {
  Prefetch(call, array, block);
  const void* data = call.buffers[array.buffer];
  const auto read = [&](auto* items) { Read(items + block.start, block.rows, block.columns, to); };
  switch (array.type) {
    case Type::kF32:
    case Type::kS32:
      return read(static_cast<const float*>(data));
    case Type::kBF16:
      return read(static_cast<const dense::BFloat16*>(data));
    case Type::kF16:
      return read(static_cast<const dense::Float16*>(data));
    case Type::kPred:
      return read(static_cast<const uint8_t*>(data));
  }
}

HLOX_INLINE void StoreSome(float* to, Floats vector, int64_t count, int64_t stride) {
  if (stride == 1) {
    if (count >= kLanes) return Store(to, vector);
    return Store(to, vector, dense::FirstLanes<float>(count));
  }
  for (int64_t i = 0; i < std::min<int64_t>(count, kLanes); ++i) to[i * stride] = vector[i];
}

// Results are all of f32.
inline void Write(const Call& call, Rows from, const Array& array, Block block) {
  float* to = static_cast<float*>(call.buffers[array.buffer]) + block.start;
  const Axis rows = block.rows, columns = block.columns;
  if (columns.stride == 1 || rows.stride != 1) {
    for (int64_t i = 0; i < rows.size; ++i) {
      for (int64_t j = 0; j < columns.size; j += kLanes) {
        float* first = to + i * rows.stride + j * columns.stride;
        StoreSome(first, Load(from.At(i, j)), columns.size - j, columns.stride);
      }
    }
    return;
  }
  for (int64_t j = 0; j < columns.size; j += kLanes) {
    for (int64_t i = 0; i < rows.size; i += kLanes) {
      float* first = to + j * columns.stride + i;
      if (i + kLanes <= rows.size && j + kLanes <= columns.size) {
        TransposeSquare(from.At(i, j), from.step, {first, columns.stride});
        continue;
      }
      alignas(64) float square[kLanes * kLanes];
      Read<float>(from.At(i, j), {kLanes, 1}, {std::min<int64_t>(kLanes, rows.size - i), from.step},
                  {square, kLanes});
      for (int64_t lane = 0; lane < std::min<int64_t>(kLanes, columns.size - j); ++lane) {
        StoreSome(first + lane * columns.stride, Load(square + lane * kLanes), rows.size - i, 1);
      }
    }
  }
}

constexpr bool kHasPairs = HLOX_VECTOR_BYTES == 64;

// C = C * scales + A * B, with a scale for each column. Without scales, C = A * B.
struct Product {
  const float* a;
  Axis rows, steps;  // With their strides in A.
  Rows b, c;
  int64_t columns;
  const float* scales;
  bool in_pairs;  // Whether each step is a pair of bf16 values: see pairs.h.
};

template <bool kInPairs>
HLOX_INLINE void MultiplyAdd(Floats x, Floats y, Floats& sum) {
  if constexpr (kInPairs) {
    // As assembly, so that all else runs on processors without AVX512-BF16.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  } else {
    sum += x * y;
  }
}

template <bool kInPairs, int kRows, int kVectors>
HLOX_INLINE void MultiplyInRegisters(const Product& product, int64_t row, int64_t column) {
  const int64_t a_row = product.rows.stride, a_step = product.steps.stride;
  const int64_t b_step = product.b.step;
  const float* a = product.a + row * a_row;
  const float* b = product.b.At(0, column);
  Floats sums[kRows][kVectors] = {};
  _Pragma("GCC unroll 2") for (int64_t left = product.steps.size; left > 0; --left) {
    Floats vectors[kVectors];
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) vectors[j] = Load(b + j * kLanes);
    HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
      const Floats item = Splat(a[i * a_row]);
      HLOX_UNROLL for (int j = 0; j < kVectors; ++j)
          MultiplyAdd<kInPairs>(item, vectors[j], sums[i][j]);
    }
    a += a_step;
    b += b_step;
  }
  const Rows c = {product.c.At(row, column), product.c.step};
  if (const float* scales = product.scales) {
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) {
      const Floats scale = Load(scales + column + j * kLanes);
      HLOX_UNROLL for (int i = 0; i < kRows; ++i) sums[i][j] += Load(c.At(i, j * kLanes)) * scale;
    }
  }
  HLOX_UNROLL for (int i = 0; i < kRows; ++i) {
    HLOX_UNROLL for (int j = 0; j < kVectors; ++j) Store(c.At(i, j * kLanes), sums[i][j]);
  }
}

template <bool kInPairs, int kVectors>
__attribute__((noinline)) void MultiplyPanel(const Product& product, int64_t column) {
  const int64_t rows = product.rows.size;
  int64_t row = 0;
  // Two rows alone would leave the multipliers waiting, so eight are taken as four and four.
  for (; rows - row >= 6 && rows - row != 8; row += 6) {
    MultiplyInRegisters<kInPairs, 6, kVectors>(product, row, column);
  }
  for (; rows - row >= 4; row += 4)
    MultiplyInRegisters<kInPairs, 4, kVectors>(product, row, column);
  for (; row < rows; ++row) MultiplyInRegisters<kInPairs, 1, kVectors>(product, row, column);
}

template <int kVectors = dense::kRegisters / 8>
void Multiply(const Product& product, int64_t column = 0) {
  for (; product.columns - column > (kVectors - 1) * kLanes; column += kVectors * kLanes) {
    product.in_pairs ? MultiplyPanel<kHasPairs, kVectors>(product, column)
                     : MultiplyPanel<false, kVectors>(product, column);
  }
  if constexpr (kVectors > 1) Multiply<kVectors - 1>(product, column);
}

}  // namespace
}  // namespace xla::attention

#endif  // HLOX_XLA_KERNELS_ATTENTION_BLOCKS_H_
