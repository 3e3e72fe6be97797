// The hashes that TensorFlow sorts strings into buckets with. A model's weights depend on each bit.

#ifndef HLOX_FRAMEWORK_CORE_STRING_HASHES_H_
#define HLOX_FRAMEWORK_CORE_STRING_HASHES_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace hlox {

// FarmHash's Fingerprint64.
uint64_t Fingerprint(absl::string_view text);
// One fingerprint for a pair of them, in that order.
uint64_t CombineFingerprints(uint64_t first, uint64_t second);
// SipHash-2-4.
uint64_t KeyedHash(uint64_t key_low, uint64_t key_high, absl::string_view text);

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_STRING_HASHES_H_
