// The settings of a dot or convolution: a list of steps, written by
// xla/backends/cpu/library/dense_plan.py. Every field is one integer of the settings.
//
// The main step is a product C = A * B whose batch, rows and depth may each span several strided
// axes. That covers every dot, and a convolution too: its rows are pixels and its depth is the
// window, in one piece for each set of pixels that see the same part of the window.

#ifndef HLOX_XLA_KERNELS_DENSE_PLAN_H_
#define HLOX_XLA_KERNELS_DENSE_PLAN_H_

#include <cstdint>

namespace xla::cpu::dense {

// A plan that needs no more scratch memory than this borrows it from the calling thread.
constexpr int64_t kLocalScratchBytes = 256 << 10;
constexpr int64_t kMaxDepthBlock = 1024;

enum class Type : int64_t { kF32, kF64, kBF16, kF16 };
enum class Buffer : int64_t { kLhs, kRhs, kResult, kScratch, kLocalScratch };

struct Array {
  Buffer buffer;
  int64_t byte_offset;
  Type type;
};

// Positions or strides in A, B and C, in elements.
struct Offsets {
  int64_t a, b, c;
};

struct Axis {
  int64_t size;
  Offsets stride;
};

// Axes that are counted through as one. There is always at least one, and the innermost is first.
struct Axes {
  int64_t size;
  int64_t rank;
  Axis axis[];
};

// What is stored after `axes`.
template <typename T>
const T& After(const Axes& axes) {
  return *reinterpret_cast<const T*>(axes.axis + axes.rank);
}

struct Step {
  enum class Kind : int64_t { kEnd, kProduct, kCopy, kZero, kSum };
  Kind kind;
  int64_t words;   // From this step to the next.
  int64_t cycles;  // A rough cost, which decides how many threads it gets.
};

// Followed by the Axes of the batch, and then the pieces.
struct Product {
  enum class Method : int64_t {
    kOuter,  // Vectors run along the columns, which are contiguous in C.
    kInner,  // Vectors run along the innermost axis of the depth, contiguous in A and B.
  };
  Step step;
  Array a, b, c, partials;
  Method method;
  // The depth is summed in blocks of this size, and in this many independent shares. The first
  // share goes to C and the others to `partials`. Nothing else affects the order of additions.
  int64_t depth_block;
  int64_t depth_run;  // An outer product sums so many steps of a block on their own.
  int64_t splits;
  int64_t partial_size;
  int64_t most_rows;  // Of any piece.
  int64_t pieces;
  Axis columns;
};

// Followed by the Axes of its rows, and those of its depth. Pieces write different rows of C.
struct Piece {
  Offsets start;
};

// Copies A to C, converting its type. Followed by the Axes over which to repeat that.
struct Copy {
  Step step;
  Array a, c;
  Axis rows;
  Axis columns;  // Contiguous in C.
};

struct Zero {
  Step step;
  Array c;
  int64_t bytes;
};

// Adds `count` consecutive arrays of `size` elements to C, in order.
struct Sum {
  Step step;
  Array a, c;
  int64_t count;
  int64_t size;
};

}  // namespace xla::cpu::dense

#endif  // HLOX_XLA_KERNELS_DENSE_PLAN_H_
