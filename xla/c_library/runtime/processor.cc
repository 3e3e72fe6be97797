#include "xla/c_library/runtime/processor.h"

#include <string_view>

namespace xla::c_library {
namespace {

bool Has(std::string_view feature) {
#if defined(__x86_64__)
  __builtin_cpu_init();  // The caller may be a static initialiser.
// The built-in function takes only a literal.
#define HLOX_HAS(name) (feature == name && __builtin_cpu_supports(name))
  return HLOX_HAS("sse2") || HLOX_HAS("sse3") || HLOX_HAS("ssse3") || HLOX_HAS("sse4.1") ||
         HLOX_HAS("sse4.2") || HLOX_HAS("popcnt") || HLOX_HAS("avx") || HLOX_HAS("avx2") ||
         HLOX_HAS("fma") || HLOX_HAS("f16c") || HLOX_HAS("bmi") || HLOX_HAS("bmi2") ||
         HLOX_HAS("lzcnt") || HLOX_HAS("movbe") || HLOX_HAS("avx512f") || HLOX_HAS("avx512cd") ||
         HLOX_HAS("avx512vl") || HLOX_HAS("avx512bw") || HLOX_HAS("avx512dq") ||
         HLOX_HAS("avx512vbmi") || HLOX_HAS("avx512vbmi2") || HLOX_HAS("avx512vpopcntdq") ||
         HLOX_HAS("avx512bitalg") || HLOX_HAS("avx512vnni") || HLOX_HAS("gfni") ||
         (feature == "cx16" && __builtin_cpu_supports("cmpxchg16b"));
#else
  return feature == "neon";
#endif
}

}  // namespace

std::string MissingFeatures(const char* const* features) {
  std::string missing;
  for (; *features != nullptr; ++features) {
    if (!Has(*features)) missing.append(missing.empty() ? "" : ", ").append(*features);
  }
  return missing;
}

}  // namespace xla::c_library
