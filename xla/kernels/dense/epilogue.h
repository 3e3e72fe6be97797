// Hands the finished parts of a product to the code that uses them, while they are in the cache.

#ifndef HLOX_XLA_KERNELS_DENSE_EPILOGUE_H_
#define HLOX_XLA_KERNELS_DENSE_EPILOGUE_H_

#include "xla/kernels/dense/kernels.h"

namespace xla::dense {
namespace {

// Takes the rows of C at `start + offsets[i]`, in which all of the task's columns up to
// `columns.end` are finished, and those before `columns.begin` have been passed here already.
inline void RunEpilogue(const Epilogue& epilogue, int64_t start, const int64_t* offsets,
                        int64_t rows, Range columns) {
  const int64_t chunk = epilogue.chunk;
  const int64_t first = columns.begin / chunk, count = columns.end / chunk - first;
  if (count == 0) return;
  for (int64_t i = 0, run; i < rows; i += run) {
    run = 1;
    while (i + run < rows && offsets[i + run] == offsets[i] + run * count * chunk) ++run;
    const int64_t begin = (start + offsets[i]) / chunk + first;
    epilogue.function(epilogue.closure, begin, begin + run * count);
  }
}

}  // namespace
}  // namespace xla::dense

#endif  // HLOX_XLA_KERNELS_DENSE_EPILOGUE_H_
