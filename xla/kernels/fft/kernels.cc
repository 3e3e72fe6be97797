// The kernels for any processor, and the choice among all of them.

#include "xla/kernels/fft/kernels.h"

#include <cstdlib>
#include <string_view>

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/fft/blocks.h"

namespace xla::fft {
namespace {

const Kernels& Choose([[maybe_unused]] const char* cap) {
#if defined(__x86_64__)
  const std::string_view limit = cap ? cap : "";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && limit != "x86-64") {
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return has_avx512 && limit != "avx2" ? kAvx512 : kAvx2;
  }
#endif
  return kPortable;
}

}  // namespace

const Kernels kPortable = kInstantiated;

const Kernels& BestKernels() {
  static const Kernels& kernels = Choose(std::getenv("HLOX_CPU"));
  return kernels;
}

}  // namespace xla::fft
