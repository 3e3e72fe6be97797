#include "framework/core/sharded_tensor.h"

#include <algorithm>
#include <cstring>

#include "base/status_macros.h"

namespace hlox {
namespace {

// The part of a device's shard that isn't padding.
class Piece {
 public:
  Piece(const ShardLayout& layout, int device) : layout_(layout), offset_(layout.offsets[device]) {
    for (size_t d = 0; d < offset_.size(); ++d) {
      extent_.push_back(std::clamp<int64_t>(layout.dims[d] - offset_[d], 0, layout.shard_dims[d]));
    }
    while (last_cut_ + 1 < static_cast<int>(extent_.size()) && !IsWholeAfter(last_cut_)) {
      ++last_cut_;
    }
  }

  bool IsPadded() const { return extent_ != layout_.shard_dims; }
  bool IsContiguous() const { return Count(0, last_cut_) == 1; }
  int64_t Start() const { return Position(layout_.dims, offset_); }

  // Calls `visit(position in the array, position in the shard, count)` for each contiguous run.
  template <typename Visit>
  void ForEachRun(Visit visit) const {
    const int64_t runs = Count(0, last_cut_), length = Count(last_cut_, extent_.size());
    Dims index(extent_.size());
    for (int64_t run = 0, start = Start(); run < runs && length > 0; ++run) {
      visit(start + Position(layout_.dims, index), Position(layout_.shard_dims, index), length);
      for (int d = last_cut_ - 1; d >= 0 && ++index[d] == extent_[d]; --d) index[d] = 0;
    }
  }

 private:
  static int64_t Position(const Dims& dims, const Dims& index) {
    int64_t position = 0;
    for (size_t d = 0; d < dims.size(); ++d) position = position * dims[d] + index[d];
    return position;
  }

  bool IsWholeAfter(int dimension) const {
    const auto after = [&](const Dims& dims) {
      return absl::MakeConstSpan(dims).subspan(dimension + 1);
    };
    return after(extent_) == after(layout_.dims) && after(extent_) == after(layout_.shard_dims);
  }

  int64_t Count(int first, int end) const {
    return CountElements(absl::MakeConstSpan(extent_).subspan(first, end - first));
  }

  const ShardLayout& layout_;
  const Dims& offset_;
  Dims extent_;
  int last_cut_ = 0;
};

int FirstHolder(const ShardLayout& layout, int device) {
  const std::vector<Dims>& offsets = layout.offsets;
  return std::find(offsets.begin(), offsets.end(), offsets[device]) - offsets.begin();
}

absl::StatusOr<Tensor> Cut(const Tensor& whole, const ShardLayout& layout, int device,
                           ShardedTensor::Memory memory) {
  const Piece piece(layout, device);
  const int width = ByteWidth(whole.type());
  if (!piece.IsPadded() && layout.shard_dims == layout.dims) return whole;
  if (memory == ShardedTensor::Memory::kMayBorrow && !piece.IsPadded() && piece.IsContiguous()) {
    return Tensor::Borrow(whole.type(), layout.shard_dims,
                          whole.data<char>() + piece.Start() * width, whole.buffer());
  }
  const auto allocate = piece.IsPadded() ? Tensor::Zeros : Tensor::Allocate;
  HLOX_ASSIGN_OR_RETURN(Tensor shard, allocate(whole.type(), layout.shard_dims));
  piece.ForEachRun([&](int64_t from, int64_t to, int64_t count) {
    std::memcpy(shard.data<char>() + to * width, whole.data<char>() + from * width, count * width);
  });
  return shard;
}

}  // namespace

absl::StatusOr<ShardedTensor> ShardedTensor::Split(const Tensor& whole,
                                                   std::shared_ptr<const ShardLayout> layout,
                                                   Memory memory) {
  if (whole.dims() != layout->dims) {
    return InvalidArgument("expected the shape ", DimsToString(layout->dims), ", not ",
                           whole.ShapeString());
  }
  Tensors shards(layout->offsets.size());
  for (int device = 0, count = shards.size(); device < count; ++device) {
    if (const int first = FirstHolder(*layout, device); first < device) {
      shards[device] = shards[first];
    } else {
      HLOX_ASSIGN_OR_RETURN(shards[device], Cut(whole, *layout, device, memory));
    }
  }
  return ShardedTensor{std::move(layout), std::move(shards)};
}

absl::StatusOr<Tensor> ShardedTensor::Gather() const {
  for (int device = 0; layout->shard_dims == layout->dims; ++device) {
    if (!Piece(*layout, device).IsPadded()) return shards[device];
  }
  HLOX_ASSIGN_OR_RETURN(Tensor whole, Tensor::Allocate(shards[0].type(), layout->dims));
  const int width = ByteWidth(whole.type());
  for (int device = 0, devices = shards.size(); device < devices; ++device) {
    if (FirstHolder(*layout, device) < device) continue;
    const char* shard = shards[device].data<char>();
    Piece(*layout, device).ForEachRun([&](int64_t to, int64_t from, int64_t count) {
      std::memcpy(whole.data<char>() + to * width, shard + from * width, count * width);
    });
  }
  return whole;
}

}  // namespace hlox
