// Compiles the kernels for the including file's instruction set, whose vectors have
// HLOX_VECTOR_BYTES. All of them are in an unnamed namespace, so no two sets share any code.

#ifndef HLOX_XLA_KERNELS_LAPACK_LANES_INSTANTIATE_H_
#define HLOX_XLA_KERNELS_LAPACK_LANES_INSTANTIATE_H_

#include "xla/kernels/lapack/lanes/eigh.h"
#include "xla/kernels/lapack/lanes/eliminations.h"
#include "xla/kernels/lapack/lanes/reflections.h"
#include "xla/kernels/lapack/lanes/strip_cholesky.h"
#include "xla/kernels/lapack/lanes/strip_solve.h"
#include "xla/kernels/lapack/lanes/svd.h"
#include "xla/kernels/lapack/lanes/vector_solve.h"

namespace xla::lapack::lanes {
namespace {

// For an operation with `void Run(Group group)`, which is worth about kPasses eliminations.
template <template <typename> class Operation, int kPasses = 1>
struct InGroups {
  template <typename V>
  static void Run(RunContext* context, const Batch& batch) {
    const int64_t count = batch.matrices.batch;
    const double cycles = kPasses * (100.0 + batch.area * (8.0 + batch.k));
    ParallelRanges(context, CeilDiv(count, kLanes<V>), cycles, [&](int64_t begin, int64_t end) {
      Operation<V> operation{batch};
      for (int64_t i = begin; i < end && !*context->cancelled; ++i) {
        operation.Run({i * kLanes<V>, std::min<int64_t>(kLanes<V>, count - i * kLanes<V>)});
      }
    });
  }
};

// For an operation with `void Run(RunContext* context, int64_t index)`, which may use threads.
template <template <typename> class Operation, bool kUsesThreads = true>
struct OneByOne {
  template <typename V>
  static void Run(RunContext* context, const Batch& batch) {
    const int64_t count = batch.matrices.batch;
    const auto run = [&](int64_t begin, int64_t end) {
      Operation<V> operation{batch};
      for (int64_t i = begin; i < end && !*context->cancelled; ++i) operation.Run(context, i);
    };
    if (kUsesThreads && IsBetterInTurn(context, batch)) return run(0, count);
    const double per_element = 1.0 + std::max(batch.m, batch.n) / (2.0 * kLanes<V>);
    ParallelRanges(context, count, 200 + batch.area * per_element, run);
  }
};

// The matrices are of f32 or f64, and aren't empty.
template <typename Schedule>
RunStatus Run(RunContext* context, void* const* buffers, const int64_t* settings,
              PredicateFunction) {
  const Batch batch{buffers, records::As<Matrices>(settings)};
  const bool is_f32 = batch.matrices.type == MatrixType::kF32;
  return RunChecked(is_f32 ? Schedule::template Run<Floats> : Schedule::template Run<Doubles>,
                    context, batch);
}

constexpr Kernels kInstantiated = {
    Run<InGroups<Cholesky>>,
    Run<InGroups<Eigh, 8>>,
    Run<InGroups<Eigvalsh, 4>>,
    Run<InGroups<HouseholderProduct>>,
    Run<InGroups<Lu>>,
    Run<InGroups<Qr>>,
    Run<InGroups<Svd, 12>>,
    Run<InGroups<TriangularSolve>>,
    Run<OneByOne<StripCholesky>>,
    Run<OneByOne<StripSolve>>,
    Run<OneByOne<VectorSolve, /*kUsesThreads=*/false>>,
};

}  // namespace
}  // namespace xla::lapack::lanes

#endif  // HLOX_XLA_KERNELS_LAPACK_LANES_INSTANTIATE_H_
