#include "xla/pjrt/c_api/plugin/errors.h"

#include "xla/pjrt/c_api/plugin/slots.h"

namespace xla::c_api {
namespace {

struct Error : PJRT_Error {
  absl::Status status;
};

const absl::Status& StatusOf(const PJRT_Error* error) {
  return static_cast<const Error*>(error)->status;
}

void Destroy(PJRT_Error* error) { delete static_cast<Error*>(error); }

void Message(const PJRT_Error* error, const char** data, size_t* size) {
  Expose(StatusOf(error).message(), *data, *size);
}

// The two enums have the same numbers.
PJRT_Error_Code Code(const PJRT_Error* error) {
  return static_cast<PJRT_Error_Code>(StatusOf(error).code());
}

void ForEachPayload(const PJRT_Error*, PJRT_Error_PayloadVisitor, void*) {}  // There are none.

constexpr PJRT_Error_FunctionTable kFunctions = {PJRT_Error_FunctionTable_STRUCT_SIZE,
                                                 PJRT_Error_STRUCT_SIZE,
                                                 nullptr,
                                                 Destroy,
                                                 Message,
                                                 Code,
                                                 ForEachPayload};

}  // namespace

PJRT_Error* ToError(const absl::Status& status) {
  return status.ok() ? nullptr : new Error{{&kFunctions}, status};
}

void AddErrorFunctions(PJRT_Api& api) {
  api.PJRT_Error_Destroy = [](auto* args) { Destroy(args->error); };
  api.PJRT_Error_Message = [](auto* args) {
    Message(args->error, &args->message, &args->message_size);
  };
  HLOX_SLOT(api, PJRT_Error_GetCode) = [](auto* args) -> PJRT_Error* {
    args->code = Code(args->error);
    return nullptr;
  };
  HLOX_SLOT(api, PJRT_Error_ForEachPayload) = [](auto*) -> PJRT_Error* { return nullptr; };
}

}  // namespace xla::c_api
