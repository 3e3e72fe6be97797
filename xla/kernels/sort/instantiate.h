// Gathers the kernels for the instruction set that HLOX_VECTOR_BYTES stands for.

#ifndef HLOX_XLA_KERNELS_SORT_INSTANTIATE_H_
#define HLOX_XLA_KERNELS_SORT_INSTANTIATE_H_

#include "xla/kernels/sort/filter.h"
#include "xla/kernels/sort/kernels.h"
#include "xla/kernels/sort/quicksort.h"
#include "xla/kernels/sort/ranks.h"

namespace xla::sort {
namespace {

constexpr Kernels kInstantiated = {Measure, Pack, Partition, SortRows, Estimate, Filter};

}  // namespace
}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_INSTANTIATE_H_
