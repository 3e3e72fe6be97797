#ifndef HLOX_XLA_PJRT_COMMON_FEED_LEAVES_H_
#define HLOX_XLA_PJRT_COMMON_FEED_LEAVES_H_

#include <vector>

#include "xla/kernels/records/host_calls.h"
#include "xla/service/array_shape.h"

namespace xla {

// The arrays among the leaves of an infeed or outfeed, and the numbers of their buffers.
struct FeedLeaves {
  explicit FeedLeaves(const int64_t* settings) {
    for (const records::FeedLeaf& leaf : records::As<records::Feed>(settings).leaves()) {
      buffers.push_back(leaf.buffer);
      ArrayShape& shape = shapes.emplace_back();
      shape.type = static_cast<PrimitiveType>(leaf.array().type);
      shape.dimensions.assign(leaf.array().dims().begin(), leaf.array().dims().end());
    }
  }

  std::vector<int> buffers;
  std::vector<ArrayShape> shapes;
};

}  // namespace xla

#endif  // HLOX_XLA_PJRT_COMMON_FEED_LEAVES_H_
