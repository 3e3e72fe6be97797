// Turns an operation on one matrix into a library function on a batch of them.

#ifndef HLOX_XLA_KERNELS_LAPACK_BATCH_H_
#define HLOX_XLA_KERNELS_LAPACK_BATCH_H_

#include <algorithm>
#include <complex>
#include <cstdint>
#include <new>

#include "xla/kernels/abi.h"
#include "xla/kernels/lapack/tiles.h"
#include "xla/kernels/parallel_ranges.h"
#include "xla/kernels/records/lapack.h"

namespace xla::lapack {

// One call. An operation is a class template that derives from this, adds its workspace, and has
// `void Run(int64_t index)` to handle one row-major matrix.
struct Batch {
  // The `index`th array of `size` elements in a buffer.
  template <typename T>
  T* At(int buffer, int64_t index, int64_t size) const {
    return static_cast<T*>(buffers[buffer]) + index * size;
  }

  void* const* buffers;
  const Matrices& matrices;
  int64_t m = matrices.m, n = matrices.n;
  int64_t k = std::min(m, n);
  int64_t area = m * n;
};

// b is m by n.
struct TriangularSystem : Batch {
  SolveFlags flags = matrices.flags<SolveFlags>();
  bool left = flags.left, lower = flags.lower, unit_diagonal = flags.unit_diagonal;
  bool transpose = flags.transpose, conjugate = flags.conjugate;
  int64_t order = left ? m : n;
  // Solving on the right is solving the transposed system on the left.
  bool flip = transpose == left;
  bool forwards = lower != flip;
};

// Whether all threads should work on each matrix in turn.
inline bool IsBetterInTurn(const RunContext* context, const Batch& batch) {
  // A matrix up to this size has few tiles, so even a short batch is better shared out whole.
  constexpr int64_t kLargestOfFewTiles = 256 * 256;
  return batch.area > kLargestOfFewTiles && 2 * batch.matrices.batch <= ThreadCount(context);
}

template <typename Operation>
void RunEach(RunContext* context, const Batch& batch) {
  const int64_t count = batch.matrices.batch;
  const auto run = [&](int64_t begin, int64_t end) {
    const ScopedRun scope(context);
    Operation operation{batch};
    try {
      for (int64_t i = begin; i < end && !*context->cancelled; ++i) operation.Run(i);
    } catch (const Cancelled&) {
    }
  };
  if (IsBetterInTurn(context, batch)) return run(0, count);
  ParallelRanges(context, count, 20.0 + batch.area * (4.0 + batch.k), run);
}

inline RunStatus RunChecked(void (*run)(RunContext*, const Batch&), RunContext* context,
                            const Batch& batch) {
  try {
    if (batch.matrices.batch > 0) run(context, batch);
  } catch (const std::bad_alloc&) {
    return Fail(context, "out of memory for the workspace of a matrix decomposition");
  }
  return *context->cancelled ? kCancelled : kOk;
}

template <template <typename> class Operation>
RunStatus RunBatch(RunContext* context, void* const* buffers, const int64_t* settings,
                   PredicateFunction) {
  const Batch batch{buffers, records::As<Matrices>(settings)};
  const MatrixType type = batch.matrices.type;
  const auto run = type == MatrixType::kF32   ? RunEach<Operation<float>>
                   : type == MatrixType::kF64 ? RunEach<Operation<double>>
                   : type == MatrixType::kC64 ? RunEach<Operation<std::complex<float>>>
                                              : RunEach<Operation<std::complex<double>>>;
  return RunChecked(run, context, batch);
}

}  // namespace xla::lapack

// Lets compiled code call a LibraryFunction as `symbol`. The runtime's loader finds it in the table
// of symbols, and the linker of a C library by its name, which leaves out those that go unused.
#define HLOX_LIBRARY_FUNCTION(symbol, ...)                                             \
  extern "C" ::xla::RunStatus symbol(::xla::RunContext* context, void* const* buffers, \
                                     const int64_t* settings,                          \
                                     ::xla::PredicateFunction predicate) {             \
    return __VA_ARGS__(context, buffers, settings, predicate);                         \
  }                                                                                    \
  [[maybe_unused]] const bool symbol##_is_registered =                                 \
      ::xla::RegisterSymbol(#symbol, reinterpret_cast<void*>(&symbol))

#endif  // HLOX_XLA_KERNELS_LAPACK_BATCH_H_
