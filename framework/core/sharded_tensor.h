// Arrays that are spread over several devices, all of which share the host's memory.

#ifndef HLOX_FRAMEWORK_CORE_SHARDED_TENSOR_H_
#define HLOX_FRAMEWORK_CORE_SHARDED_TENSOR_H_

#include <memory>
#include <vector>

#include "framework/core/tensor.h"

namespace hlox {

// Which piece of an array each device holds. What lies beyond the array's end is padding.
struct ShardLayout {
  Dims dims;
  Dims shard_dims;
  std::vector<Dims> offsets;  // By device. Equal ones hold copies of one piece.

  bool operator==(const ShardLayout& other) const {
    return dims == other.dims && shard_dims == other.shard_dims && offsets == other.offsets;
  }
};

struct ShardedTensor {
  enum class Memory { kCopy, kMayBorrow };

  // Devices that hold the same piece share its memory, and a piece that is the whole array shares
  // that of `whole`.
  static absl::StatusOr<ShardedTensor> Split(const Tensor& whole,
                                             std::shared_ptr<const ShardLayout> layout,
                                             Memory memory);
  absl::StatusOr<Tensor> Gather() const;

  bool has_value() const { return layout != nullptr; }

  std::shared_ptr<const ShardLayout> layout;
  Tensors shards;  // By device.
};

}  // namespace hlox

#endif  // HLOX_FRAMEWORK_CORE_SHARDED_TENSOR_H_
