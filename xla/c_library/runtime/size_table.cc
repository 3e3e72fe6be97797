#include "xla/c_library/runtime/size_table.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace xla::c_library {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 47;  // All the addresses that a process has.

}  // namespace

std::string SizeTable::Measure(const int64_t* sizes) {
  if (sizes == nullptr && model_.size_count > 0) {
    return std::string("sizes is NULL, but must give ") + model_.size_names[0];
  }
  std::copy_n(sizes, model_.size_count, table_.begin());
  if (const int32_t fault = model_.measure(table_.data())) {
    return Refusal(model_.faults[fault - 1]);
  }
  for (int i = 0; i < model_.leaf_count; ++i) {
    const hlox_leaf& leaf = model_.leaves[i];
    const int64_t* dimensions = table_.data() + leaf.first_dimension;
    // Unsigned, since the other dimensions of an empty array may be as large as they like.
    bytes_[i] = std::accumulate(dimensions, dimensions + leaf.rank, uint64_t(leaf.element_bytes),
                                std::multiplies<uint64_t>());
  }
  return arena_bytes() < kMostBytes ? "" : Refusal("its arena is too large");
}

std::string SizeTable::Refusal(const std::string& reason) const {
  std::string text = "the model cannot run";
  for (int i = 0; i < model_.size_count; ++i) {
    text.append(i == 0 ? " with " : ", ").append(model_.size_names[i]);
    text.append(" = ").append(std::to_string(table_[i]));
  }
  return text + ": " + reason;
}

}  // namespace xla::c_library
