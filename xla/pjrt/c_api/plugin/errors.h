// Statuses as the C API's errors, and what else every function of the plugin needs.

#ifndef HLOX_XLA_PJRT_C_API_PLUGIN_ERRORS_H_
#define HLOX_XLA_PJRT_C_API_PLUGIN_ERRORS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "xla/pjrt/c/pjrt_c_api.h"

namespace xla::c_api {

// Null for OK. The caller owns the rest.
PJRT_Error* ToError(const absl::Status& status);

// Makes a function of the C API from one that returns a status.
template <auto function, typename Args>
PJRT_Error* Serve(Args* args) {
  return ToError(function(*args));
}

// Points a pair of output fields at text that lives on.
inline PJRT_Error* Expose(absl::string_view text, const char*& data, size_t& size) {
  data = text.data();
  size = text.size();
  return nullptr;
}

// Gives the caller bytes to own, with the handle and the deleter that free them.
template <typename Handle>
void HandOver(std::string bytes, const char*& data, size_t& size, Handle*& handle,
              void (*&deleter)(Handle*)) {
  auto* owned = new std::string(std::move(bytes));
  Expose(*owned, data, size);
  handle = reinterpret_cast<Handle*>(owned);
  deleter = [](Handle* held) { delete reinterpret_cast<std::string*>(held); };
}

void AddErrorFunctions(PJRT_Api& api);

}  // namespace xla::c_api

#endif  // HLOX_XLA_PJRT_C_API_PLUGIN_ERRORS_H_
