// The single-threaded work of a plan's steps, compiled once for each instruction set.

#ifndef HLOX_XLA_KERNELS_DENSE_KERNELS_H_
#define HLOX_XLA_KERNELS_DENSE_KERNELS_H_

// The kernels' standard headers are included here, before any `#pragma GCC target`. Otherwise the
// linker could give the whole library an AVX-512 copy of one of their inline functions.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "xla/kernels/abi.h"
#include "xla/kernels/dense/workspace.h"
#include "xla/kernels/records/dense.h"

namespace xla::dense {

// Every tile's height divides this, so that cuts between tasks waste nothing.
constexpr int64_t kRowGrain = 24;

struct Range {
  int64_t begin, end;
};

// What one lane of an outer product multiplies at a time: a word of 32 bits, or one f64.
enum class Word {
  kFloat,
  kBF16Pair,
  kShortPair,     // Of integers, widened from 8 bits.
  kSignedQuad,    // A has signed bytes, and B unsigned ones.
  kUnsignedQuad,  // The other way round.
};

constexpr int ElementsIn(Word word) {
  return word == Word::kFloat ? 1 : word < Word::kSignedQuad ? 2 : 4;
}

// All of B, packed as [batch][panel][depth in words][width].
struct KeptB {
  const void* data = nullptr;
  int64_t width, panels, words;
};

// What to call on the finished parts of a result. Its function is null if there is nothing.
struct Epilogue {
  TaskFunction function;
  void* closure;
  int64_t chunk;
};

// A box of one piece of a product.
struct ProductTask {
  const Product* product;
  const void* a;
  const void* b;
  void* c;
  const Axes* batch_axes;
  const Axes* row_axes;
  const Axes* depth_axes;
  Range batches, rows, columns, depth;
  Word word;
  KeptB kept;
  Offsets start;  // Of the piece. The pointers above are already there.
  Epilogue epilogue;
};

// Winograd's method has so many terms along each axis.
constexpr int kTerms = 4;

// The transformed weights, as [line][panel][term][depth][width].
struct WeightTermsLayout {
  float* Matrix(int line, int64_t panel, int term) const {
    return data + ((line * panels + panel) * kTerms + term) * depth * width;
  }

  float* data;
  int64_t panels, depth, width;
};

// Some patches of a convolution, for some output features.
struct WinogradTask {
  const Winograd* winograd;
  const float* a;
  const float* b;
  float* c;
  WeightTermsLayout weights;
  Range patches, columns;
  Epilogue epilogue;
};

// A copy's unit of work is a block of this many rows and columns.
constexpr int64_t kCopyBlockRows = 64;
constexpr int64_t kCopyBlockColumns = 256;

// For one type of result.
struct Kernels {
  void (*outer_product)(const ProductTask& task);
  void (*inner_product)(const ProductTask& task);
  void (*stream_product)(const ProductTask& task);
  // Fills some of the panels, counted through all batches.
  void (*keep_b)(const Product& product, Word word, const void* b, const KeptB& kept, Range panels);
  void (*copy)(const Copy& copy, const void* a, void* c, Range blocks);
  void (*sum)(const Sum& sum, const void* a, void* c, Range elements);
};

struct InstructionSet {
  Kernels f32, f64;  // Those of f32 also sum integers.
  int vector_bytes;
  int tile_vectors;  // The width of the best tile.
  void (*winograd_weights)(const Winograd& winograd, const float* b, const WeightTermsLayout& to,
                           Range features);
  void (*winograd_patches)(const WinogradTask& task);
};

extern const InstructionSet kPortable;
#if defined(__x86_64__)
extern const InstructionSet kAvx2;
extern const InstructionSet kAvx512;
#endif

constexpr Offsets Strides(const Axis& axis) { return {axis.a, axis.b, axis.c}; }
constexpr int64_t ElementBytes(Type type) {
  if (type == Type::kS8 || type == Type::kU8) return 1;
  return type == Type::kBF16 || type == Type::kF16 ? 2 : type == Type::kF64 ? 8 : 4;
}

constexpr int64_t CeilDiv(int64_t x, int64_t y) { return (x + y - 1) / y; }
constexpr int64_t RoundUp(int64_t x, int64_t y) { return CeilDiv(x, y) * y; }

}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_KERNELS_H_
