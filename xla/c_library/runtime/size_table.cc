#include "xla/c_library/runtime/size_table.h"

#include <algorithm>

namespace xla::c_library {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 47;  // All the addresses that a process has.

}  // namespace

std::string SizeTable::Measure(const int64_t* sizes) {
  if (sizes == nullptr && model_.size_count > 0) {
    return std::string("sizes is NULL, but must give ") + model_.sizes[0].name;
  }
  for (int i = 0; i < model_.size_count; ++i) {
    const auto [name, least, most] = model_.sizes[i];
    table_[i] = sizes[i];
    if (sizes[i] < least || sizes[i] > most) {
      return std::string(name) + " must be from " + std::to_string(least) + " to " +
             std::to_string(most) + ", but is " + std::to_string(sizes[i]);
    }
  }
  if (const int32_t fault = model_.measure(table_.data()))
    return model_.faults[fault - 1] + Given();
  for (int i = 0; i < model_.leaf_count; ++i) {
    const hlox_leaf& leaf = model_.leaves[i];
    __int128 bytes = leaf.element_bytes;
    for (int axis = 0; axis < leaf.rank; ++axis) {
      bytes = std::min<__int128>(bytes * table_[leaf.first_dimension + axis], kMostBytes);
    }
    if (bytes == kMostBytes) return leaf.label + (" is too large" + Given());
    bytes_[i] = bytes;
  }
  return arena_bytes() < kMostBytes ? "" : "the temporary arrays are too large" + Given();
}

std::string SizeTable::Given() const {
  std::string text;
  for (int i = 0; i < model_.size_count; ++i) {
    text +=
        (i == 0 ? ", with " : ", ") + (model_.sizes[i].name + (" = " + std::to_string(table_[i])));
  }
  return text;
}

}  // namespace xla::c_library
