// The kernels for any processor, and the choice among all of them.

#include "xla/kernels/fft/kernels.h"

#include <cstdlib>

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/fft/blocks.h"
#include "xla/kernels/instruction_sets.h"

namespace xla::fft {
namespace {

const Kernels& Choose(const char* cap) { return HLOX_BEST_KERNELS(cap); }

}  // namespace

const Kernels kPortable = kInstantiated;

const Kernels& BestKernels() {
  static const Kernels& kernels = Choose(std::getenv("HLOX_CPU"));
  return kernels;
}

}  // namespace xla::fft
