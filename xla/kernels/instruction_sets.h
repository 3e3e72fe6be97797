// Kernels are compiled once for each instruction set, and one of those is chosen at run time.

#ifndef HLOX_XLA_KERNELS_INSTRUCTION_SETS_H_
#define HLOX_XLA_KERNELS_INSTRUCTION_SETS_H_

#include <string_view>

#include "xla/kernels/float_mode.h"

#if defined(__x86_64__)

namespace xla {

// Whether AVX-512 kernels should multiply bf16 in pairs. The instruction doubles the speed of AMD's
// processors, but not Intel's. It flushes subnormals, so it is used only in a run that does too.
inline bool Bf16PairsAreFaster() {
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd") &&
         FloatMode() == kFlushSubnormals;
}

template <typename T>
const T& BestThatRuns(const char* cap, const T& portable, const T& avx2, const T& avx512) {
  const std::string_view limit = cap ? cap : "";
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("f16c") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!has_avx2 || limit == "x86-64") return portable;
  return has_avx512 && limit != "avx2" ? avx512 : avx2;
}

}  // namespace xla

// The best of the caller's kPortable, kAvx2 and kAvx512 that this processor runs, and that `cap`
// allows. A cap is a value of $HLOX_CPU, or null.
#define HLOX_BEST_KERNELS(cap) ::xla::BestThatRuns(cap, kPortable, kAvx2, kAvx512)
#else
#define HLOX_BEST_KERNELS(cap) (static_cast<void>(cap), kPortable)
#endif

#endif  // HLOX_XLA_KERNELS_INSTRUCTION_SETS_H_
