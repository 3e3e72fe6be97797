#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_MEMORY_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_MEMORY_H_

#include <cstdint>

#include "xla/kernels/kept_forms.h"

namespace xla::c_library {

inline constexpr int64_t kAlignment = 64;

// Where packed weights are kept.
extern const FormMemory kFormMemory;

// Memory that is kept from run to run, so that only the largest run so far takes page faults.
class Block {
 public:
  Block() = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  // Aligned memory, whose contents may be lost when it grows. Throws std::bad_alloc.
  char* AtLeast(int64_t bytes);

 private:
  void* data_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace xla::c_library

#endif  // HLOX_XLA_C_LIBRARY_RUNTIME_MEMORY_H_
