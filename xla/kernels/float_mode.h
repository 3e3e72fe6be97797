// The processor's floating-point control word, which says whether subnormals are flushed to zero.

#ifndef HLOX_XLA_KERNELS_FLOAT_MODE_H_
#define HLOX_XLA_KERNELS_FLOAT_MODE_H_

#include <cstdint>

namespace xla {

#if defined(__x86_64__)

inline constexpr uint32_t kKeepSubnormals = 0x1f80;  // Round to nearest, and trap on nothing.
inline constexpr uint32_t kFlushSubnormals = kKeepSubnormals | 0x8040;

// The low bits record past exceptions, and are no part of the mode.
inline uint32_t FloatMode() { return __builtin_ia32_stmxcsr() & ~0x3fu; }
inline void SetFloatMode(uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }

#elif defined(__aarch64__)

inline constexpr uint32_t kKeepSubnormals = 0;
inline constexpr uint32_t kFlushSubnormals = 1u << 24;

inline uint32_t FloatMode() { return __builtin_aarch64_get_fpcr(); }
inline void SetFloatMode(uint32_t mode) { __builtin_aarch64_set_fpcr(mode); }

#else
#error "The CPU runtime supports x86-64 and AArch64."
#endif

class ScopedFloatMode {
 public:
  explicit ScopedFloatMode(uint32_t mode) : previous_(FloatMode()) { SetFloatMode(mode); }
  ~ScopedFloatMode() { SetFloatMode(previous_); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
  const uint32_t previous_;
};

}  // namespace xla

#endif  // HLOX_XLA_KERNELS_FLOAT_MODE_H_
