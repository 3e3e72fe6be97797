// Puts a function in a table of the C API, guarded against callers whose header is another version.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_SLOTS_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_SLOTS_H_

#include <cstring>

#include "absl/strings/str_cat.h"
#include "xla/pjrt/c_api/plugin/errors.h"

// Assign to this in place of `table.function`.
#define HLOX_SLOT(table, function) \
  ::xla::c_api::Slot<function##_Args>(table.function, #function, function##_Args_STRUCT_SIZE)

// The same for a function whose arguments once ended at `field`.
#define HLOX_GROWN_SLOT(table, function, field)                  \
  ::xla::c_api::Slot<function##_Args>(table.function, #function, \
                                      PJRT_STRUCT_SIZE(function##_Args, field))

namespace xla::c_api {

// The function sees the fields that an older caller lacks as zero, and the caller's memory past its
// `struct_size` is neither read nor written. A struct that is shorter than ever was is an error.
template <typename Args>
class Slot {
 public:
  using Function = PJRT_Error* (*)(Args*);

  Slot(Function& entry, const char* name, size_t least_size) {
    entry = Call;
    name_ = name;
    least_size_ = least_size;
  }
  void operator=(Function function) { function_ = function; }

 private:
  static PJRT_Error* Call(Args* args) {
    const size_t size = args->struct_size;
    if (size >= sizeof(Args)) return function_(args);
    if (size < least_size_) {
      return ToError(absl::InvalidArgumentError(
          absl::StrCat(name_, " needs a struct_size of ", least_size_, " or more, not ", size)));
    }
    Args whole{};
    std::memcpy(&whole, args, size);
    PJRT_Error* const error = function_(&whole);
    std::memcpy(args, &whole, size);
    return error;
  }

  // No two functions take the same type of arguments.
  static inline Function function_;
  static inline const char* name_;
  static inline size_t least_size_;
};

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_SLOTS_H_
