#include "xla/pjrt/cpu/tracing/sparsity.h"

#include <cstring>
#include <random>

namespace xla::cpu {
namespace {

constexpr int64_t kFewestBytes = 1 << 16;
constexpr int kSamples = 256;
constexpr int kMostNonzero = kSamples / 16;

}  // namespace

bool IsSparse(const void* data, int64_t bytes) {
  if (bytes < kFewestBytes) return false;
  const char* const start = static_cast<const char*>(data);
  std::minstd_rand random;
  std::uniform_int_distribution<int64_t> words(0, bytes / sizeof(uint32_t) - 1);
  int nonzero = 0;
  for (int i = 0; i < kSamples && nonzero <= kMostNonzero; ++i) {
    uint32_t word;
    std::memcpy(&word, start + words(random) * sizeof(word), sizeof(word));
    nonzero += word != 0;
  }
  if (nonzero > 0) return nonzero <= kMostNonzero;
  return std::memcmp(start, start + 1, bytes - 1) != 0;
}

}  // namespace xla::cpu
