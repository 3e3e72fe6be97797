// The library functions "hlox_sort" and "hlox_top_k", with a choice of kernels.

#ifndef HLOX_XLA_PJRT_CPU_SORT_SORT_H_
#define HLOX_XLA_PJRT_CPU_SORT_SORT_H_

#include <cstdint>

#include "xla/pjrt/cpu/abi.h"
#include "xla/pjrt/cpu/sort/kernels.h"

namespace xla::cpu::sort {

// The settings come from xla/backends/cpu/library/sort.py.
void Sort(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings, PredicateFunction predicate);

// The settings come from xla/backends/cpu/library/top_k.py.
void TopK(const Kernels& kernels, RunContext* context, void* const* buffers,
          const int64_t* settings);

}  // namespace xla::cpu::sort

#endif  // HLOX_XLA_PJRT_CPU_SORT_SORT_H_
