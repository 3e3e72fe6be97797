// The library functions "hlox_sort" and "hlox_top_k", with a choice of kernels.

#ifndef HLOX_XLA_KERNELS_SORT_SORT_H_
#define HLOX_XLA_KERNELS_SORT_SORT_H_

#include <cstdint>

#include "xla/kernels/abi.h"
#include "xla/kernels/sort/kernels.h"

namespace xla::sort {

// The settings are a SortPlan.
void Sort(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings, PredicateFunction predicate);

// The settings are a TopKPlan.
void TopK(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings);

}  // namespace xla::sort

#endif  // HLOX_XLA_KERNELS_SORT_SORT_H_
