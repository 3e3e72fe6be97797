// The kernels for any processor, and the choice among all of them.

#include "xla/kernels/sort/kernels.h"

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/instruction_sets.h"
#include "xla/kernels/sort/instantiate.h"

namespace xla::sort {

const Kernels kPortable = kInstantiated;

const Kernels& ChooseKernels(const char* cap) { return HLOX_BEST_KERNELS(cap); }

}  // namespace xla::sort
