// How a custom call of API version 2 or 3 reports a failure. The names are XLA's.

#ifndef HLOX_XLA_SERVICE_CUSTOM_CALL_STATUS_H_
#define HLOX_XLA_SERVICE_CUSTOM_CALL_STATUS_H_

#include <cstddef>
#include <optional>
#include <string>

// Laid out as XLA's, since a target may have XLA's own copy of the two functions linked in.
struct XlaCustomCallStatus {
  std::optional<std::string> message;
};

extern "C" {

void XlaCustomCallStatusSetSuccess(XlaCustomCallStatus* status);

// Copies the message, up to `length` bytes or a null character.
void XlaCustomCallStatusSetFailure(XlaCustomCallStatus* status, const char* message, size_t length);

}  // extern "C"

#endif  // HLOX_XLA_SERVICE_CUSTOM_CALL_STATUS_H_
