// The kernels for any processor, and the choice among all of them.

#include "xla/kernels/sort/kernels.h"

#include <string_view>

#define HLOX_VECTOR_BYTES 16
#include "xla/kernels/sort/instantiate.h"

namespace xla::sort {

const Kernels kPortable = kInstantiated;

const Kernels& ChooseKernels([[maybe_unused]] const char* cap) {
#if defined(__x86_64__)
  const std::string_view limit = cap ? cap : "";
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx2 && limit != "x86-64") return has_avx512 && limit != "avx2" ? kAvx512 : kAvx2;
#endif
  return kPortable;
}

}  // namespace xla::sort
