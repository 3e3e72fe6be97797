#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_SESSION_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_SESSION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "xla/c_library/runtime/memory.h"
#include "xla/c_library/runtime/model.h"
#include "xla/c_library/runtime/shared.h"
#include "xla/c_library/runtime/size_table.h"
#include "xla/c_library/runtime/stack.h"

namespace xla::c_library {

// Runs a model on its caller's arrays, one run at a time. A string is an error, unless it is "".
class Session {
 public:
  Session(const hlox_model& model, int threads);

  std::string Run(const int64_t* sizes, const void* const* inputs, void* const* outputs);

 private:
  std::string TakeArrays(const void* const* inputs, void* const* outputs);
  bool Overlap(int leaf, int other) const;
  std::string CheckOutputsAreApart() const;
  bool CanUseInPlace(int leaf) const;
  void PlaceBuffers();
  std::string CallEntry();
  std::string FailedCheck() const;

  const hlox_model& model_;
  const int threads_;
  std::shared_ptr<Workers> workers_;
  const std::shared_ptr<std::vector<KeptForms>> forms_;
  SizeTable table_;
  std::vector<char*> given_;    // The caller's array for each leaf, or null.
  std::vector<void*> buffers_;  // As in RunContext.
  Block memory_;                // The arena, and then the leaves that need a place of their own.
  SpareStack stack_;
};

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_SESSION_H_
