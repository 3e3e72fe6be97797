// Gathers the kernels for the instruction set that HLOX_VECTOR_BYTES stands for.

#ifndef HLOX_XLA_PJRT_CPU_SORT_INSTANTIATE_H_
#define HLOX_XLA_PJRT_CPU_SORT_INSTANTIATE_H_

#include "xla/pjrt/cpu/sort/filter.h"
#include "xla/pjrt/cpu/sort/kernels.h"
#include "xla/pjrt/cpu/sort/quicksort.h"
#include "xla/pjrt/cpu/sort/ranks.h"

namespace xla::cpu::sort {
namespace {

constexpr Kernels kInstantiated = {Measure, Pack, Partition, SortRows, Estimate, Filter};

}  // namespace
}  // namespace xla::cpu::sort

#endif  // HLOX_XLA_PJRT_CPU_SORT_INSTANTIATE_H_
