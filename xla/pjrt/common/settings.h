#ifndef HLOX_XLA_PJRT_COMMON_SETTINGS_H_
#define HLOX_XLA_PJRT_COMMON_SETTINGS_H_

#include <cstdint>

#include "absl/types/span.h"

namespace xla::cpu {

// Reads, in order, the settings that xla/backends/common/library/runtime_calls.py writes.
class Settings {
 public:
  explicit Settings(const int64_t* settings) : next_(settings) {}

  int64_t Next() { return *next_++; }

  // A length, and then that many values.
  absl::Span<const int64_t> List() {
    const absl::Span<const int64_t> list(next_ + 1, *next_);
    next_ = list.end();
    return list;
  }

 private:
  const int64_t* next_;
};

}  // namespace xla::cpu

#endif  // HLOX_XLA_PJRT_COMMON_SETTINGS_H_
