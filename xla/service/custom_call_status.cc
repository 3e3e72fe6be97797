#include "xla/service/custom_call_status.h"

#include <cstring>

void XlaCustomCallStatusSetSuccess(XlaCustomCallStatus* status) { status->message.reset(); }

void XlaCustomCallStatusSetFailure(XlaCustomCallStatus* status, const char* message,
                                   size_t length) {
  status->message.emplace(message, strnlen(message, length));
}
