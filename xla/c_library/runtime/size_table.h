#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_SIZE_TABLE_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_SIZE_TABLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "xla/c_library/runtime/model.h"

namespace xla::c_library {

// All that follows from the sizes of one run.
class SizeTable {
 public:
  explicit SizeTable(const hlox_model& model)
      : model_(model), table_(model.table_length), bytes_(model.leaf_count) {}

  // Returns what is wrong with the sizes, or "".
  std::string Measure(const int64_t* sizes);

  const int64_t* data() const { return table_.data(); }
  int64_t arena_bytes() const { return table_[model_.size_count]; }
  int64_t bytes(int leaf) const { return bytes_[leaf]; }

 private:
  std::string Refusal(const std::string& reason) const;

  const hlox_model& model_;
  std::vector<int64_t> table_;
  std::vector<int64_t> bytes_;
};

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_SIZE_TABLE_H_
