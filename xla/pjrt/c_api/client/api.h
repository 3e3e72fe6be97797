// A loaded plugin's table of functions, with errors as statuses and events as outcomes.

#ifndef HLOX_XLA_PJRT_C_API_CLIENT_API_H_
#define HLOX_XLA_PJRT_C_API_CLIENT_API_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "xla/pjrt/c/pjrt_c_api.h"
#include "xla/pjrt/executable_run_options.h"

// Declares the zeroed arguments of a function, with their size.
#define HLOX_PJRT_ARGS(function, name) \
  PJRT_##function##_Args name { PJRT_##function##_Args_STRUCT_SIZE }

namespace xla::c_api {

class Api {
 public:
  // Loads and initialises a library, once. It is never unloaded.
  static absl::StatusOr<Api> Load(const std::string& path);

  // A plugin that is older than the header has a shorter table.
  template <typename Args>
  absl::Status Call(PJRT_Error* (*PJRT_Api::*function)(Args*), Args& args) const {
    const auto* slot = &(table_->*function);
    const size_t end =
        reinterpret_cast<const char*>(slot + 1) - reinterpret_cast<const char*>(table_);
    if (end > table_->struct_size || *slot == nullptr) {
      return absl::UnimplementedError("The plugin lacks this function of the PJRT C API");
    }
    return Consume((*slot)(&args));
  }

  // These take over the event, which may be null for something that is over.
  void WhenOver(PJRT_Event* event, std::function<void(absl::Status)> callback) const;
  absl::Status Await(PJRT_Event* event, Interruption* interruption) const;
  bool IsOver(PJRT_Event* event) const;

 private:
  explicit Api(const PJRT_Api* table) : table_(table) {}

  absl::Status Consume(PJRT_Error* error) const;
  void Destroy(PJRT_Event* event) const;

  const PJRT_Api* table_;
};

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_CLIENT_API_H_
