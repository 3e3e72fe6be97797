// A parallel loop for library functions whose bodies are lambdas that may allocate.

#ifndef HLOX_XLA_KERNELS_PARALLEL_RANGES_H_
#define HLOX_XLA_KERNELS_PARALLEL_RANGES_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>

#include "xla/kernels/abi.h"

namespace xla {

// Calls `body(begin, end)` on ranges that cover [0, count), on several threads if `count` items of
// `cycles` each repay waking them. A std::bad_alloc in any range is thrown again on this thread.
template <typename Body>
void ParallelRanges(RunContext* context, int64_t count, double cycles, const Body& body) {
  constexpr double kCyclesPerRange = 20'000;
  // Once a loop is shared, a further thread costs much less than the second did.
  constexpr double kCyclesPerThread = 5'000;
  constexpr int kRangesPerThread = 4;
  if (count == 0) return;
  const int threads = ThreadCount(context);
  const double total = count * cycles;
  if (threads == 1 || count == 1 || total < 2 * kCyclesPerRange) return body(0, count);
  const double wanted =
      std::max(total / kCyclesPerRange, std::min<double>(threads, total / kCyclesPerThread));
  const int64_t ranges = std::min<double>({1.0 * count, wanted, 1.0 * kRangesPerThread * threads});

  std::atomic<bool> out_of_memory{false};
  ParallelFor(context, ranges, [&](int64_t begin, int64_t end) {
    try {
      body(begin * count / ranges, end * count / ranges);
    } catch (const std::bad_alloc&) {
      out_of_memory = true;
    }
  });
  if (out_of_memory) throw std::bad_alloc();
}

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_PARALLEL_RANGES_H_
