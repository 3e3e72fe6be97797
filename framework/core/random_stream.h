// A random node's place in its sequence of Philox 4x32-10 blocks, as TensorFlow's kernels keep it.

#ifndef HLOX_FRAMEWORK_CORE_RANDOM_STREAM_H_
#define HLOX_FRAMEWORK_CORE_RANDOM_STREAM_H_

#include <array>
#include <atomic>
#include <memory>

#include "framework/core/op_kernel.h"

namespace hlox {

class RandomStream {
 public:
  using Block = std::array<uint32_t, 4>;

  // Two seeds of zero ask for fresh ones.
  RandomStream(uint64_t seed, uint64_t seed2);

  // The node's stream, which all the graphs pruned from one session's share.
  static std::shared_ptr<RandomStream> Of(const KernelConstruction& construction);

  uint64_t key() const { return key_; }
  uint64_t counter_high() const { return counter_high_; }

  // The position of the first of `count` blocks that no other call gets.
  uint64_t Reserve(uint64_t count) { return position_.fetch_add(count); }

  Block At(uint64_t position) const;

 private:
  uint64_t key_;
  uint64_t counter_high_;
  std::atomic<uint64_t> position_{0};
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_RANDOM_STREAM_H_
