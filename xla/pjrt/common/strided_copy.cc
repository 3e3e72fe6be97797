#include "xla/pjrt/common/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace xla {
namespace {

struct Axis {
  int64_t size = 1, from_stride = 0, to_stride = 0;
};

// Tiles keep both sides of a transpose in the cache. A `kBytes` of zero stands for `bytes`.
template <int kBytes>
void CopyPlane(const char* from, char* to, Axis rows, Axis columns, int64_t bytes) {
  constexpr int64_t kTile = 32;
  for (int64_t first = 0; first < rows.size; first += kTile) {
    for (int64_t start = 0; start < columns.size; start += kTile) {
      for (int64_t row = first; row < std::min(first + kTile, rows.size); ++row) {
        for (int64_t column = start; column < std::min(start + kTile, columns.size); ++column) {
          std::memcpy(to + row * rows.to_stride + column * columns.to_stride,
                      from + row * rows.from_stride + column * columns.from_stride,
                      kBytes != 0 ? kBytes : bytes);
        }
      }
    }
  }
}

Axis TakeSmallest(std::vector<Axis>& axes, int64_t Axis::* stride) {
  if (axes.empty()) return {};
  const auto found = std::min_element(axes.begin(), axes.end(), [&](Axis a, Axis b) {
    return std::abs(a.*stride) < std::abs(b.*stride);
  });
  const Axis axis = *found;
  axes.erase(found);
  return axis;
}

}  // namespace

void StridedCopy(const void* from, const Dimensions& byte_strides, const ArrayShape& shape,
                 void* to) {
  if (shape.ByteSize() == 0) return;
  const Dimensions to_strides = shape.ByteStrides();
  std::vector<Axis> axes;
  for (size_t i = 0; i < to_strides.size(); ++i) {
    if (shape.dimensions[i] > 1)
      axes.push_back({shape.dimensions[i], byte_strides[i], to_strides[i]});
  }
  // Axes that are contiguous on both sides make one run of bytes.
  int64_t run = ByteWidth(shape.type);
  Axis columns = TakeSmallest(axes, &Axis::to_stride);
  while (columns.from_stride == run) {
    run *= columns.size;
    columns = TakeSmallest(axes, &Axis::to_stride);
  }
  const Axis rows = TakeSmallest(axes, &Axis::from_stride);
  const auto copy = run == 1   ? CopyPlane<1>
                    : run == 2 ? CopyPlane<2>
                    : run == 4 ? CopyPlane<4>
                    : run == 8 ? CopyPlane<8>
                               : CopyPlane<0>;
  int64_t planes = 1;
  for (const Axis& axis : axes) planes *= axis.size;
  for (int64_t plane = 0; plane < planes; ++plane) {
    int64_t rest = plane, from_offset = 0, to_offset = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      from_offset += rest % axis->size * axis->from_stride;
      to_offset += rest % axis->size * axis->to_stride;
      rest /= axis->size;
    }
    copy(static_cast<const char*>(from) + from_offset, static_cast<char*>(to) + to_offset, rows,
         columns, run);
  }
}

bool HasLayoutOf(const Dimensions& byte_strides, const ArrayShape& shape) {
  if (shape.ByteSize() == 0) return true;
  const Dimensions dense = shape.ByteStrides();
  for (size_t i = 0; i < dense.size(); ++i) {
    if (shape.dimensions[i] > 1 && byte_strides[i] != dense[i]) return false;
  }
  return true;
}

}  // namespace xla
