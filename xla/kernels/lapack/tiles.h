// Shares the work on one matrix among a run's threads. How it is cut depends on its shape alone,
// and one thread does the same tiles as many, so results don't depend on the number of threads.

#ifndef HLOX_XLA_KERNELS_LAPACK_TILES_H_
#define HLOX_XLA_KERNELS_LAPACK_TILES_H_

#include <cstdint>
#include <functional>

#include "xla/kernels/abi.h"
#include "xla/kernels/lapack/elements.h"

namespace xla::lapack {

// Thrown, through LAPACK's frames, to leave a decomposition whose run was cancelled.
struct Cancelled {};

// While it lives, this thread's tiles go to the run's threads. LAPACK can't pass the run along.
class ScopedRun {
 public:
  explicit ScopedRun(RunContext* context);
  ~ScopedRun();
  ScopedRun(const ScopedRun&) = delete;
  ScopedRun& operator=(const ScopedRun&) = delete;
};

// Calls `body` on each index below `count`. It must not throw, but this may throw Cancelled.
void ForEachTile(int64_t count, const std::function<void(int64_t)>& body);

struct Range {
  int64_t size() const { return end - begin; }

  int64_t begin, end;
};

// The `index`th of `count` nearly equal parts of [0, extent), which start on whole vectors.
Range Part(int64_t extent, int64_t index, int64_t count);

// How many parts each side of a result is cut into.
struct Grid {
  int64_t rows = 1, columns = 1;
};

// For a result that takes `cycles` in all. A side given as 1 is never cut.
Grid ChooseGrid(int64_t rows, int64_t columns, double cycles);

// Calls `body(range)` on ranges that cover [0, extent).
template <typename Body>
void ForEachStrip(int64_t extent, double cycles, const Body& body) {
  const int64_t count = ChooseGrid(extent, 1, cycles).rows;
  if (count == 1) return body(Range{0, extent});
  ForEachTile(count, [&](int64_t index) { body(Part(extent, index, count)); });
}

// A rough time for multiply-adds whose operands are reused from the cache.
template <typename T>
double ProductCycles(double multiply_adds) {
  constexpr double kBytesPerCycle = 128;  // Two vectors of 512 bits.
  return multiply_adds * sizeof(T) * (1 + kIsComplex<T>) / kBytesPerCycle;
}

// A rough time for one pass over a matrix.
template <typename T>
double PassCycles(double elements) {
  // What a core reads from its own cache, where a matrix near the threshold for sharing lies.
  constexpr double kBytesPerCycle = 32;
  return elements * sizeof(T) / kBytesPerCycle;
}

}  // namespace xla::lapack

#endif  // HLOX_XLA_KERNELS_LAPACK_TILES_H_
