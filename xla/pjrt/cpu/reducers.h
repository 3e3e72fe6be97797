#ifndef HLOX_XLA_PJRT_CPU_REDUCERS_H_
#define HLOX_XLA_PJRT_CPU_REDUCERS_H_

#include <cstdint>

#include "xla/kernels/records/collectives.h"
#include "xla/service/array_shape.h"

namespace xla::cpu {

using records::Reduction;

// Sets totals[i] = reduction(totals[i], values[i]).
using Reducer = void (*)(void* totals, const void* values, int64_t count);

// Null if there is none for the type.
Reducer FindReducer(Reduction reduction, PrimitiveType type);

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_CPU_REDUCERS_H_
